package loader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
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
	Snapshot *Snapshot
	// UsualTimeout holds unless a policy has another.
	UsualTimeout time.Duration

	Policy, Root               string
	Read, Write, Hide, Sockets []string
	Net, HostPorts, Publish    []string
	// Env holds NAME to pass a variable, or NAME=VALUE to set one.
	Env               []string
	Timeout           string
	Limits            map[policy.Resource]string
	Session           string
	Ephemeral, Review bool
	Tier              string
	// Approved, if set, is a command's words. The policy is then the one that an approval of it would give.
	Approved []string
}

// A resolver holds the work in progress on one Spec.
type resolver struct {
	*host
	spec policy.Spec

	builtin *document
	agent   *Agent
	// isUnguarded is set for the seatbelt tier, where nothing reads what git is given.
	isUnguarded bool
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
	layers, err := r.readLayers(request)
	if err != nil {
		return nil, err
	}
	layers = r.withGrants(layers, request.Approved)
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
	r.eachBuiltin(keySettings, r.claimSettings)
	r.setEnvironment(layers)
	if err := r.checkBrokersTrust(); err != nil {
		return nil, err
	}
	r.tellOfGateway(ownNames)
	r.giveStandIns()
	r.claimToolchainsOnPath()
	r.tellTools()
	r.claimSSHIncludes()
	r.spec.Timeout = request.UsualTimeout
	r.setTimeout(layers)
	r.setLimits(layers)
	r.setRecord(layers)
	r.setTier(layers)
	r.setCommands(layers, request.Approved)
	if err := cmp.Or(r.setSession(layers), r.setReview(layers), r.claimOwnFiles(), r.checkLinks()); err != nil {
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
	r.noteIgnored(layers)
	r.noteMasked()
	r.noteTokens()
	if request.Snapshot != nil {
		request.Snapshot.Taken = true
	}
	return &r.spec, nil
}

// newResolver goes as far as knowing the workspace. If only that fails, it returns a resolver too.
func newResolver(request Request) (*resolver, error) {
	var err error
	if request.Dir == "" {
		if request.Dir, err = workingDirectory(); err != nil {
			return nil, err
		}
	}
	r := &resolver{builtin: newDocument("default"), agent: request.Agent, repositories: map[string]repository{}, claims: make([]claim, 0, 128)}
	if r.host, err = newHost(request.Dir, request.Environ); err != nil {
		return nil, err
	}
	r.snapshot = request.Snapshot
	r.spec = policy.Spec{Dir: r.dir, Home: r.home, StateDir: r.Resolve(r.stateDir).Path, ConfigDir: r.configDir, Sources: []policy.Source{{Name: "built-in default.toml"}}}
	files := baseFiles
	if r.isUnguarded = policy.OnMac() || request.Tier == string(policy.TierSeatbelt); r.isUnguarded {
		files = slices.Concat([]string{policy.MacOSFile}, baseFiles)
	}
	for _, name := range files {
		if err := readBuiltin(r.builtin, name); err != nil {
			return nil, err
		}
	}
	r.claimBuiltin()
	return r, r.findWorkspace(request.Root, request.From)
}

// base is where relative paths start.
func (r *resolver) base() string { return cmp.Or(r.workspace, r.from, r.dir) }

func (r *resolver) note(format string, args ...any) {
	r.spec.Notes = append(r.spec.Notes, fmt.Sprintf(format, args...))
}

func (r *resolver) setTimeout(layers []*layer) {
	for _, l := range layers {
		for _, e := range l.entries[keyTimeout] {
			shortens := l.timeout != 0 && (r.spec.Timeout == 0 || l.timeout < r.spec.Timeout)
			if shortens || !l.narrowsOnly {
				r.spec.Timeout, r.spec.TimeoutOrigin = l.timeout, e.origin
			} else if l.timeout != r.spec.Timeout {
				l.ignore(e)
			}
		}
	}
}

func flagDocument(request Request) (*document, error) {
	doc := newDocument("flags")
	for _, flag := range []struct {
		name, key string
		values    []string
	}{
		{"--timeout", keyTimeout, given(request.Timeout, request.Timeout != "")},
		{"--session", keySession, given(request.Session, request.Session != "")},
		{"--ephemeral", keyEphemeral, given("true", request.Ephemeral)},
		{"--review", keyReview, given("true", request.Review)},
		{"--tier", keyTier, given(request.Tier, request.Tier != "")},
		{"--read", keyRead, request.Read},
		{"--write", keyWrite, request.Write},
		{"--hide", keyHide, request.Hide},
		{"--socket", keySockets, request.Sockets},
		{flagNet, keyAllow, request.Net},
		{flagHostPort, keyHostPorts, request.HostPorts},
		{flagPublish, keyPublish, request.Publish},
	} {
		for _, value := range flag.values {
			if err := doc.add(flag.key, value, policy.FlagOrigin(flag.name[2:], flag.key)); err != nil {
				return nil, err
			}
		}
	}
	for _, resource := range policy.Resources {
		if value, isGiven := request.Limits[resource]; isGiven {
			if err := doc.add(resource.Key(), value, policy.FlagOrigin(resource.Flag(), resource.Key())); err != nil {
				return nil, err
			}
		}
	}
	for _, variable := range request.Env {
		var err error
		if name, value, sets := strings.Cut(variable, "="); sets {
			err = doc.setVariable(name, value, policy.FlagOrigin("env", ""))
		} else {
			err = doc.add(keyPass, name, policy.FlagOrigin("env", ""))
		}
		if err != nil {
			return nil, err
		}
	}
	return doc, nil
}

func given(value string, isGiven bool) []string {
	if isGiven {
		return []string{value}
	}
	return nil
}
