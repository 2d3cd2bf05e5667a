package loader

import (
	"cmp"
	"fmt"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// A Request is what the caller asks for: the flags, and where they were given.
type Request struct {
	// Dir is the working directory; if empty, that of this process.
	Dir     string
	Environ []string
	// From is the real path from which the workspace is looked for, if not from Dir.
	From string
	// Agent and Snapshot may be nil.
	Agent    *Agent
	Snapshot *config.Snapshot
	// UsualTimeout holds unless a policy has another.
	UsualTimeout time.Duration

	// WatchReads has the supervisor observe reads too, whatever the policy says. cordon learn sets it.
	WatchReads bool

	// Policy and Root are the values of --policy and --root. Flags holds those that stand for policy keys.
	Policy, Root string
	config.Flags
	// Approved, if set, is a command's words. The policy is then the one that an approval of it would give.
	Approved []string
}

// A resolver holds the work in progress on one Spec.
type resolver struct {
	*host
	spec policy.Spec

	// system is the one whose built-in rules apply. It is macOS also when Linux explains the seatbelt tier.
	system  policy.System
	builtin *policies.Rules
	agent   *Agent
	// from is where the workspace was looked for.
	from, workspace string
	// projects are the workspace and the marked folders above it or above the
	// working directory. What narrows any of them applies.
	projects []string
	// never holds the folders that cannot be a workspace.
	never []string
	// toolFolders are the fixed paths that the built-in files grant or hide.
	toolFolders []string
	// rootLinks lead from --root to the workspace.
	rootLinks    []hostfs.Link
	repositories map[string]repository
	// named are the policy files that apply without trust.
	named []hostfs.Location
	// masked are the .env files that are hidden although git tracks them.
	masked []string

	tokens []token
	// worktrees are the other checkouts of the repositories.
	worktrees []policy.Worktree

	claims []claim
	// vacant are the claims to protect what does not exist.
	vacant []claim
	pins   []string
}

// Load resolves the policy that applies to request. Mistakes are [*Error].
func Load(request Request) (*policy.Spec, error) {
	r, err := newResolver(request)
	if err != nil {
		return nil, err
	}
	read, err := r.readLayers(request)
	if err != nil {
		return nil, err
	}
	if request.Approved != nil {
		read, r.spec.Granted = r.WithApproval(read, request.Approved, r.spec.Agent)
	}
	r.spec.Timeout = request.UsualTimeout
	merged, err := config.Merge(&r.spec, read)
	if err != nil {
		return nil, err
	}
	if request.WatchReads {
		r.spec.Watch = policy.WatchReads
	}
	layers := ranked(read)
	for _, l := range layers {
		if err := r.claimLayer(l); err != nil {
			return nil, err
		}
	}
	for _, step := range []func() error{r.claimProjects, r.claimAgent, r.claimWorkspace, r.claimGitConfig, r.claimRootOnly, r.claimNamedPolicies} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if err := r.setNetwork(layers); err != nil {
		return nil, err
	}
	ownNames := r.claimLookups()
	r.eachBuiltin(r.builtin.Toolchain.Settings, r.claimSettings)
	r.setEnvironment(layers)
	if err := r.checkBrokersTrust(); err != nil {
		return nil, err
	}
	r.tellOfGateway(ownNames)
	r.giveStandIns()
	r.claimToolchainsOnPath()
	r.tellTools()
	r.claimSSHIncludes()
	r.setCommands(layers, request.Approved)
	if err := config.CheckSession(read); err != nil {
		return nil, err
	}
	r.setSession(merged)
	if err := r.prepareReview(merged.ReviewOrigin); err != nil {
		return nil, err
	}
	if err := r.claimOwnFiles(); err != nil {
		return nil, err
	}
	if err := r.checkLinks(); err != nil {
		return nil, err
	}
	r.emptyWorkspace(layers)
	r.settle()
	if err := r.checkCase(); err != nil {
		return nil, err
	}
	r.listToolState()
	r.listCheckoutParents()
	r.spec.Unmarked = r.spec.Decide(r.workspace).Access == policy.Writable && !r.isProject(r.workspace)
	r.spec.Notes = append(r.spec.Notes, r.NotesOnIgnored(read, r.workspace)...)
	r.noteMasked()
	r.noteTokens()
	if request.Snapshot != nil {
		request.Snapshot.Taken = true
	}
	return &r.spec, nil
}

// newResolver goes as far as knowing the workspace. If only that fails, it returns a resolver too.
func newResolver(request Request) (*resolver, error) {
	h, err := config.NewHost(request.Dir, request.Environ)
	if err != nil {
		return nil, err
	}
	h.Snapshot = request.Snapshot
	r := &resolver{
		host: &host{h}, system: policy.Linux, builtin: &policies.Base, agent: request.Agent,
		repositories: map[string]repository{}, claims: make([]claim, 0, 128),
	}
	if policy.ThisSystem == policy.MacOS || policy.Tier(request.Tier).Traits().System == policy.MacOS {
		r.system, r.builtin = policy.MacOS, &policies.MacOSBase
	}
	r.spec = policy.Spec{
		Dir: r.Dir, Home: r.Home, StateDir: r.Resolve(r.StateDir).Path, ConfigDir: r.ConfigDir,
		Sources: []policy.Source{{Name: policy.BuiltinFileOrigin(policy.DefaultPolicyFile).Source}},
	}
	r.claimBuiltin()
	return r, r.findWorkspace(request.Root, request.From)
}

// base is where relative paths start.
func (r *resolver) base() string { return cmp.Or(r.workspace, r.from, r.Dir) }

func (r *resolver) note(format string, args ...any) {
	r.spec.Notes = append(r.spec.Notes, fmt.Sprintf(format, args...))
}

// hasGuard reports whether the supervisor will check what the command writes to git's directories. macOS cannot.
func (r *resolver) hasGuard() bool { return r.system == policy.Linux }

// LoadForRun is [Load] for a run that will start a command.
func LoadForRun(request Request) (*policy.Spec, error) {
	spec, err := Load(request)
	if err != nil {
		return nil, err
	}
	return spec, RememberWorkspace(spec)
}
