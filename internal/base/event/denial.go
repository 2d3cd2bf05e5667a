package event

import (
	"path/filepath"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// A Denial is one thing that the policy kept from a command.
type Denial struct {
	// These fields are printed by --json and stored in the log. Target, Rule, Fix and Detail are worded for people.

	Kind Kind `json:"kind"`
	// Target is the path, host, variable, command, system call or limit that the denial is about.
	Target string `json:"target"`
	// Program is the name of the program that tried, as [ProgramOf] gives it.
	Program string `json:"program"`
	Reason  Reason `json:"reason"`
	// Rule says where the responsible rule comes from, such as a flag or a line of a policy.
	Rule string `json:"rule"`
	// Fix is the flag that allows it, quoted for a shell. It is empty if no narrow flag does, and for a secret.
	Fix string `json:"fix"`
	// Detail depends on Reason. It is the git setting or the command pattern, the shell command that repairs a
	// work tree, what was wrong with a connection, the amount that was too much, where a private file really is, the
	// hidden keys of a masked file, or the masked file from which placeholders were copied.
	Detail string `json:"detail,omitempty"`
	// FixOnceCreated is the flag that allows it once Target has been created outside cordon. It is set only without Fix.
	FixOnceCreated string `json:"fix_once_created,omitempty"`
	// OverrulesGrants is set if a flag or --policy of the run would prevail over the fix as a stored grant.
	OverrulesGrants bool `json:"overrules_grants,omitempty"`

	// The other fields are what a note is chosen by. They are not stored.

	// Grant is the rule that would allow it, even if it is a secret. It is empty if no narrow rule would.
	Grant policy.Grant `json:"-"`
	// Destination is set if a network connection or a DNS lookup was refused.
	Destination policy.Destination `json:"-"`
	// Call is the name of the system call, if the seccomp filter refused one.
	Call string `json:"-"`
	// Resource is set if a limit ended the run. It is empty if a tripwire did.
	Resource policy.Resource `json:"-"`
	// IsRenameTarget is set if a rename onto Target was refused. A grant of that file alone would not allow it.
	IsRenameTarget bool `json:"-"`
	// Replaces is set if Target looks like a temporary file. It is the granted file that Target was to be renamed onto.
	Replaces string `json:"-"`
	// IsGone is set if Target was in a private directory that was deleted at the end of the run.
	IsGone bool `json:"-"`
	// IsLogin is set if Target is a masked file with logins for registries or other hosts.
	IsLogin bool `json:"-"`
}

// Kind says what a command attempted.
type Kind string

// The kinds of denial.
const (
	KindProtect    Kind = "protect"    // no attempt was seen, but a protected path appeared or changed
	KindTimeout    Kind = "timeout"    // to run longer than the timeout
	KindLimit      Kind = "limit"      // to pass a limit, or to do what sets off a tripwire
	KindCommand    Kind = "command"    // to run a program against the [commands] rules
	KindWrite      Kind = "write"      // to change a file
	KindRead       Kind = "read"       // to read a file
	KindConnect    Kind = "connect"    // to connect to a socket, or to look up a host name
	KindEnv        Kind = "env"        // to use an environment variable
	KindSyscall    Kind = "syscall"    // to make a system call
	KindBackground Kind = "background" // to leave a process running
)

// Reason says what stood in the way.
type Reason string

// The reasons for a denial of any kind.
const (
	ReasonHidden Reason = "hidden" // the path or variable is hidden from the command
	ReasonSecret Reason = "secret" // it is hidden or read-only, and known to hold a secret
	ReasonClosed Reason = "closed" // no rule allows the connection or the system call
	ReasonEnded  Reason = "ended"  // cordon ended the process
)

// The reasons for which a change to a file is refused, or does not reach the host.
const (
	ReasonReadOnly   Reason = "read-only"  // the path is read-only
	ReasonProtected  Reason = "protected"  // the path is read-only inside a writable directory
	ReasonCheckout   Reason = "checkout"   // git was stopped at a protected file while it updated the work tree
	ReasonClone      Reason = "clone"      // git could not put a protected file into a new work tree
	ReasonBehind     Reason = "behind"     // git has moved the index on, and could not update the protected file
	ReasonHeld       Reason = "held"       // commands see the change, and the host gets it once the user allows it
	ReasonPinned     Reason = "pinned"     // the path is writable, but cannot be renamed or removed
	ReasonSetting    Reason = "setting"    // the git setting is not known to be harmless
	ReasonPrivate    Reason = "private"    // the write went to a private directory
	ReasonUnsaved    Reason = "unsaved"    // the write was meant for the host, but a private directory would get it
	ReasonMoved      Reason = "moved"      // a file of the host's was moved into a private directory
	ReasonTemporary  Reason = "temporary"  // the move would have been to a directory that ends with the run
	ReasonLost       Reason = "lost"       // a file was copied to such a directory, and its source was removed
	ReasonMisleading Reason = "misleading" // git would take a hidden directory for a deleted one, and act on that
	ReasonUnresolved Reason = "unresolved" // cordon could not tell which file the system call was for
)

// The reasons for which git is kept from carrying what the command sees over to the user's repository.
const (
	ReasonMaskObject  Reason = "mask-object"  // git would store the masked copy of the target
	ReasonIndex       Reason = "index"        // the new index would put a hidden file at risk, or cannot be checked
	ReasonMaskSetting Reason = "mask-setting" // the git setting would get a placeholder in place of a credential
	ReasonNoHook      Reason = "no-hook"      // git has pushed without the hook that sends git-lfs's objects
	ReasonSkipped     Reason = "skipped"      // git may have failed because it skips the covered files in this checkout
)

// The reasons that have to do with the exec lines of a rebase.
const (
	ReasonRebase      Reason = "rebase"       // the host's git would run what the rebase names, and that cannot be held
	ReasonRebaseBegun Reason = "rebase-begun" // the same, but cordon has learnt of it only after git had begun
	ReasonRebaseHeld  Reason = "rebase-held"  // the rebase is unfinished, and only commands see its exec lines
)

// The reasons that have to do with the masked copy of a secret file.
const (
	ReasonMasked       Reason = "masked"       // the command has placeholders in place of the file's values
	ReasonPlaceholders Reason = "placeholders" // the command has copied such placeholders into this file of the host's
)

// The reasons for which a command or a connection is refused.
const (
	ReasonDenied     Reason = "denied"     // it matches net.deny or commands.deny
	ReasonUnlisted   Reason = "unlisted"   // the command is missing from commands.allow
	ReasonApproval   Reason = "approval"   // the command needs an approval
	ReasonHost       Reason = "host"       // the listener is on the host, outside the sandbox
	ReasonAddress    Reason = "address"    // the address is private, loopback or link-local
	ReasonOtherName  Reason = "other-name" // the client asked for another host than the one that it connected to
	ReasonCredential Reason = "credential" // the credential broker refused the request
	ReasonLimit      Reason = "limit"      // the connection is beyond one of the gateway's own limits
)

// The reasons for a denial of [KindProtect].
const (
	ReasonSetAside Reason = "set-aside" // only older logs have it: cordon renamed a path that the command had made
	ReasonAppeared Reason = "appeared"  // the path appeared or changed, perhaps from outside, so cordon left it
	ReasonReplaced Reason = "replaced"  // the host replaced the path, and cordon mounted over it again

	ReasonRestored    Reason = "restored"    // placeholders were written over real values, and cordon put those back
	ReasonOverwritten Reason = "overwritten" // cordon could not put them all back, and has saved the earlier text
)

// HeldChange returns the denial that tells of a change to a protected path which waits for the user's consent.
func HeldChange(path string) Denial { return Denial{Kind: KindWrite, Target: path, Reason: ReasonHeld} }

// RefusedCommand returns the denial of a command that the [commands] rules do not allow.
func RefusedCommand(words []string, verdict policy.CommandVerdict) Denial {
	reason := ReasonDenied
	if verdict.NeedsApproval {
		reason = ReasonApproval
	} else if verdict.Pattern == "" {
		reason = ReasonUnlisted
	}

	// Show as many words as the pattern has, and at least two. Further arguments tell little, and may be secrets.
	const ellipsis = "…"
	shown := max(len(strings.Fields(verdict.Pattern)), 2)
	target := strings.Join(words, " ")
	if len(words) > shown {
		target = strings.Join(words[:shown], " ") + " " + ellipsis
	}
	return Denial{
		Kind:    KindCommand,
		Target:  strings.ReplaceAll(target, shell.Unknown, ellipsis),
		Program: strings.ReplaceAll(ProgramOf(words), shell.Unknown, ellipsis),
		Reason:  reason,
		Rule:    verdict.Origin.String(),
		Detail:  verdict.Pattern,
	}
}

// ProgramOf returns the short name by which a user knows the program of a command line.
func ProgramOf(argv []string) string {
	const maxLength = 64
	if len(argv) == 0 || argv[0] == "" {
		return "a process"
	}
	// A server that sets its own title often has a colon after its name, as in "nginx: worker".
	name := strings.TrimSuffix(filepath.Base(argv[0]), ":")
	return name[:min(len(name), maxLength)]
}
