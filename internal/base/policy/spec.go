package policy

import (
	"time"

	"cordon/internal/base/hostfs"
)

// A Spec is a resolved policy: everything that the walls need to know in order to confine one command.
// Its paths are absolute and free of symlinks, unless a field says otherwise.
type Spec struct {
	// Workspace is the root directory of the project, or empty if the command has none.
	Workspace string
	// Unmarked is set if the workspace is writable and has neither a .git nor a .cordon.toml.
	Unmarked bool
	// Dir is the command's working directory.
	Dir string
	// Home is the user's home directory.
	Home string
	// StateDir is the directory in which cordon keeps its sessions, its log and its trust records.
	StateDir string
	// ConfigDir is the directory with the user's own policy. It may be a symlink.
	ConfigDir string
	// IsRootNamed is set if --root has chosen the workspace, which may then be another than the one found from Dir.
	IsRootNamed bool
	// Review is set if the command works on a copy of the workspace, whose changes wait for the user's consent.
	Review bool
	// HoldsChanges is set if the command sees the repository's held changes, and may add to them. It is not under
	// review or the strict policy, nor for an approved command, and no rule then has [Rule.Holds].
	HoldsChanges bool

	// Rules has at most one rule for a path. It starts with the rule for "/" and is sorted by
	// [hostfs.ComparePaths], so a directory comes directly before its contents. [Spec.Decide] relies on that order.
	Rules []Rule
	// Links are the symlinks that lead to visible paths but lie in hidden or private directories. They are recreated
	// for the command, so that it can use a path as the policy spelled it.
	Links []hostfs.Link
	// Unmovable lists the writable directories and symlinks that the command must not rename or remove. Each lies
	// on the way to a hidden or protected path, which the next run would not find if it were moved.
	Unmovable []string
	// Absent has the rules for protected paths that do not exist, in directories where the command could create
	// them. No mount can cover a missing path, so the guard has to enforce these.
	Absent []Rule
	// ProtectedLinks has a rule for each symlink in Unmovable.
	ProtectedLinks []Rule
	// ProtectedNames has the protections that go by name, whether or not anything is there. Each Path is a pattern of
	// [glob.MatchPath]. A relative one applies in every folder of the Projects. See [Spec.Protection].
	ProtectedNames []Rule
	// HookUsing, unless it is nil, returns the protection that path has because of the host's hooks as they are at this
	// moment, which the user may have installed since the policy was loaded. It is safe for concurrent use.
	HookUsing func(path string) (Rule, bool)
	// Projects lists the workspace and the other project roots whose settings are protected.
	Projects []string
	// Pruned has a pattern of [glob.MatchPath] for each directory that fs.prune leaves out of the survey.
	Pruned []string
	// Reserved lists cordon's own binary, settings and state. No policy can give more access to them.
	Reserved []string

	// GitDirs lists the writable git directories of the project and its submodules.
	GitDirs []string
	// NestedGitFiles lists the hooks directories and the configs of the other repositories in the workspace. The guard
	// protects those of any repository. These also get a read-only mount, if they still exist when the run starts.
	NestedGitFiles []string
	// Revealed lists the secret files that have no rule only because env.pass shows all that they would hide.
	Revealed []string
	// SecretFiles has the secret files that the surveys have found, by their real paths, whether or not this run sees
	// them as they are.
	SecretFiles map[string]SecretFile
	// Checkouts lists the writable work trees in which something is hidden or masked.
	Checkouts []Checkout
	// HiddenTracked lists the files that git tracks in hidden directories. Each appears there, closed, because git
	// would record a missing one as deleted.
	HiddenTracked []string
	// GitHooks lists the directories with the user's own git hooks. A new repository may hold copies of those.
	GitHooks []string
	// HiddenWorktrees are the other checkouts of the project's repositories, whose files the command does not see.
	//
	// git deletes the index, HEAD and reflog of a linked worktree whose .git file is missing. So such a worktree
	// must not look missing: it appears as a directory with a .git file, and neither can be opened.
	HiddenWorktrees []Worktree

	// ToolState lists the directories in the home where tools keep state, although their names have no leading dot.
	// See [Spec.IsUserArea].
	ToolState []string
	// CheckoutParents lists the directories that hold the workspace and its other worktrees, except those that tools
	// use as well. See [Spec.IsUserArea].
	CheckoutParents []string

	// Tier is the tier that the policy asks for, and TierOrigin says where it does so.
	Tier       Tier
	TierOrigin Origin
	// NoPtrace refuses ptrace and the other system calls with which debuggers reach into other processes.
	NoPtrace bool
	// Tripwires is set if a raw socket, or a burst of refused connections, ends the run.
	Tripwires bool

	// Agent is the name of the coding agent for which the run is made, or empty.
	Agent string
	// IsWholeAgent is set if the command is that agent itself, rather than one of the agent's commands.
	IsWholeAgent bool

	// Repository identifies the project for what the user has granted or trusted there. It is the same in all the
	// worktrees of a repository, and nothing that a command can plant makes it that of another project.
	Repository string
	// Conversation identifies the agent's conversation, as in "claude:ID". It is empty if there is none.
	Conversation string
	// TakesGrants is set if the grants that "cordon allow" has stored apply. They do not under the strict policy,
	// nor for an approved command, which gets only what its approver has signed.
	TakesGrants bool
	// Grants lists the stored grants that were applied.
	Grants []AppliedGrant

	Session  Session
	Network  Network
	Commands Commands
	// Granted describes what an approval adds to the policy. It is nil unless the command is an approved one.
	Granted *Granted

	// Env is the command's environment, sorted by name.
	Env []Variable
	// Dropped has the variables that were withheld from the command, or whose values were replaced. They are
	// kept so that their values can be redacted from the log.
	Dropped []Variable

	// Timeout is the longest that the run may take, or zero if there is no limit.
	Timeout       time.Duration
	TimeoutOrigin Origin
	Limits        map[Resource]Limit

	// Watch says which of the command's system calls the supervisor observes.
	Watch Watch
	// Log is set if the run is recorded in the log.
	Log bool

	// Ask is set if a person on the terminal is asked, after a failed command, whether to allow what it was refused.
	Ask bool

	// Sources lists the policies that were read, lowest layer first.
	Sources []Source
	// Notes are messages for the user, about results of the policy that they may not expect.
	Notes []string
}

// A Source is a policy that was read.
type Source struct {
	Name string
	// NarrowsOnly is set for a project's policy file that may take access away but not give any, because the user
	// has not trusted it or because it belongs to another directory than the workspace.
	NarrowsOnly bool
	// IsAboveGrants is set for what --policy has brought in, which overrules the stored grants.
	IsAboveGrants bool
}

// Granted describes the policy of a command that needs approval. It is what the approver reads and signs.
type Granted struct {
	// Settings are what the approval adds, each as KEY = VALUE, with variables expanded.
	Settings []string
	// Flags are the caller's flags, in the same form.
	Flags []string
	// Policy is a hash of all policy files as they are written, and of the state directory that the run uses.
	Policy string
}

// DefaultSession is the name of the session that a run joins unless it asks for another.
const DefaultSession = "default"

// A Session identifies the runs that share private directories, cache layers and a loopback interface.
type Session struct {
	// Project is the workspace, or the working directory if there is no workspace.
	Project string
	// Name tells the sessions of one project apart.
	Name string
	// Ephemeral is set for a session that lasts for one run. It has no name.
	Ephemeral bool
}

// A Worktree is a git checkout.
type Worktree struct {
	// Path is the directory with the checked-out files.
	Path string
	// GitDir is the directory that holds the checkout's index and HEAD.
	GitDir string
}
