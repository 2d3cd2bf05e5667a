// Package loader turns the layers of policy, and what is on the disk, into the [policy.Spec] of one run.
//
// Each part of loading adds candidates for rules to a [draft.Draft], and package candidate then decides between them.
// Start with resolver.load in this file, which lists the parts. [Load] writes nothing; prepare.go has all that a run
// must write.
package loader

import (
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/casefold"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/draft"
	"cordon/internal/resolve/gitrules"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/netrules"
	"cordon/internal/resolve/secretrules"
)

// A Request is what the caller asks for: the flags, and where they were given.
type Request struct {
	// Dir is the working directory. If it is empty, that of this process is used.
	Dir     string
	Environ []string
	// From is the real path from which the workspace is looked for. If it is empty, Dir is used.
	From string
	// Agent is the coding agent for which the run is made, or nil.
	Agent *Agent
	// Conversation is the key of the run's conversation. If it is empty, that of Agent is used.
	Conversation string
	// Once are grants for this run alone. They are treated as the stored ones are, so their paths must be real.
	Once []policy.Grant
	// Trying, unless it is nil, is applied as if it were stored. Unlike a stored grant, it can make the load fail.
	Trying *grants.Stored
	// CheckTier, unless it is nil, fails for a Spec that this machine's tier cannot enforce. A stored grant that is the
	// cause of that is left out.
	CheckTier func(*policy.Spec) error
	// Snapshot, unless it is nil, makes every load use the policy files as the first one found them.
	Snapshot *config.Snapshot
	// UsualTimeout holds unless a policy has another.
	UsualTimeout time.Duration

	// WatchReads has the supervisor observe reads too, whatever the policy says. cordon learn sets it.
	WatchReads bool
	// SkipsSurveys leaves out the rules for all that has to be searched for. Such a Spec must confine nothing. It tells
	// which paths have always been protected, and not only since a file appeared there, which a command may have made.
	SkipsSurveys bool

	// Policy and Root are the values of --policy and --root. Flags holds those that stand for policy keys.
	Policy, Root string
	config.Flags
	// Approved, if set, is a command's words. The policy is then the one that an approval of it would give.
	Approved []string
}

// Load returns the policy that applies to request. A mistake of the user's is reported as a [*policy.Error].
//
// It writes nothing, and so the Spec may name directories that do not exist yet. Use [LoadForRun] to confine anything.
func Load(request Request) (*policy.Spec, error) {
	r, err := resolve(request, assumeDirs)
	if err != nil {
		return nil, err
	}
	return r.result(), nil
}

// A resolver holds the state of one load.
type resolver struct {
	*draft.Draft
	request Request
	git     *gitrules.Rules
	secrets *secretrules.Rules
	// deepPatterns are the entries of fs.hide and fs.protect that have **.
	deepPatterns []deepPattern
	// surveyed has the roots of the surveys so far.
	surveyed []string
	// shownByPath are the directories that are visible only because they are on PATH, and shownAsToolchain those that
	// are because their bin is.
	shownByPath, shownAsToolchain []string
	// awaitRootOnly is the result of [findRootOnly].
	awaitRootOnly func() ([]rootOnlyFile, error)
	// rootLinks are the symlinks that lead from --root to the workspace.
	rootLinks []hostfs.Link
	// namedPolicies are the policy files in use that apply without trust, other than the user's own.
	namedPolicies []hostfs.Location

	// leftOut are the stored grants that this load does not apply, and applied those that it does.
	leftOut, applied []grants.Stored

	dirMode dirMode
	pending pendingWrites
}

// newResolver returns a resolver that has the built-in rules which do not depend on the workspace. Those are needed
// first, because they say which directories cannot be one.
func newResolver(request Request) (*resolver, error) {
	host, err := config.NewHost(request.Dir, request.Environ)
	if err != nil {
		return nil, err
	}
	host.Snapshot = request.Snapshot
	system := policy.ThisSystem
	if policy.Tier(request.Tier).Traits().System == policy.MacOS {
		system = policy.MacOS
	}
	d := draft.New(host, system)
	r := &resolver{Draft: d, request: request, git: gitrules.New(d), secrets: secretrules.New(d)}
	r.awaitRootOnly = findRootOnly(d.Builtin.FS.RootOnly)
	r.addBuiltin()
	return r, nil
}

func resolve(request Request, mode dirMode) (*resolver, error) {
	r, err := resolveWithout(nil, request, mode)
	if err != nil && r != nil && len(r.applied) > 0 {
		return resolveWithFewer(r.applied, request, mode)
	}
	return r, err
}

// resolveWithout loads the policy, and leaves out some of the stored grants.
func resolveWithout(leftOut []grants.Stored, request Request, mode dirMode) (*resolver, error) {
	r, err := newResolver(request)
	if err != nil {
		return nil, err
	}
	r.leftOut, r.dirMode = leftOut, mode
	if err := r.load(); err != nil {
		return r, err
	}
	return r, r.checkTier()
}

// load runs the parts. Their order decides which mistake is reported first, and what each part knows to be writable.
// It does not decide which rule prevails: the candidates' ranks do.
func (r *resolver) load() error {
	if err := r.findWorkspace(); err != nil {
		return err
	}
	layers, err := r.readLayers()
	if err != nil {
		return err
	}
	if r.request.Approved != nil {
		layers, r.Spec.Granted = r.WithApproval(layers, r.request.Approved, r.Spec.Agent)
	}
	layers, err = r.withGrants(layers)
	if err != nil {
		return err
	}

	// These settings do not depend on the disk.
	r.Spec.Timeout = r.request.UsualTimeout
	merged, err := config.Merge(&r.Spec, layers)
	if err != nil {
		return err
	}
	if r.request.WatchReads {
		r.Spec.Watch = policy.WatchReads
	}
	r.setCommands(layers)

	if err := r.addFileRules(layers); err != nil {
		return err
	}
	if err := r.addNetworkAndEnvironment(layers); err != nil {
		return err
	}
	if err := config.CheckSession(layers); err != nil {
		return err
	}
	r.setSession(merged)
	if err := r.prepareReview(merged.ReviewOrigin); err != nil {
		return err
	}

	// These parts have to see every grant.
	if err := r.addSurveyed(layers); err != nil {
		return err
	}
	if err := r.addCordonsFiles(); err != nil {
		return err
	}
	if err := r.checkSymlinks(); err != nil {
		return err
	}
	r.emptyWorkspace(layers)

	r.Candidates.Merge(&r.Spec, r.PWDLinks())
	if r.secrets.AddCheckouts() {
		r.Candidates.Merge(&r.Spec, r.PWDLinks())
	}
	return r.finish(layers)
}

// addFileRules adds what the layers, the projects, the agent and git have to say about files.
func (r *resolver) addFileRules(layers []*config.Layer) error {
	for i, l := range layers {
		if l.Syntax == config.GrantSyntax {
			r.addGrantedPaths(l, layerRank(i))
			continue
		}
		if err := r.addLayer(l, layerRank(i)); err != nil {
			return err
		}
	}
	if err := r.addProjects(); err != nil {
		return err
	}
	if err := r.addAgent(); err != nil {
		return err
	}
	r.addWorkspace()
	if err := r.git.AddUserConfig(); err != nil {
		return err
	}
	if err := r.hideRootOnly(); err != nil {
		return err
	}
	return r.protectNamedPolicies()
}

// addNetworkAndEnvironment builds the command's environment, and adds the rules that follow from it or from [net].
func (r *resolver) addNetworkAndEnvironment(layers []*config.Layer) error {
	if err := r.addCredentials(layers); err != nil {
		return err
	}
	if err := netrules.SetGateway(r.Draft); err != nil {
		return err
	}
	loopbackNames := netrules.ReplaceLookupFiles(r.Draft)
	r.offerToolchainSettings()

	r.setEnvironment(layers)
	if err := netrules.SetVariables(r.Draft, loopbackNames); err != nil {
		return err
	}
	r.setPlaceholders()

	// The first two go by the command's PATH, which a policy may have set.
	r.offerToolchainsOnPath()
	r.addToolSettings()
	netrules.CopySSHIncludes(r.Draft)
	return nil
}

// finish sets the fields of the Spec that depend on the merged rules.
func (r *resolver) finish(layers []*config.Layer) error {
	spec := &r.Spec
	if r.System == policy.Linux { // Seatbelt matches names as the disk does, so case is no danger on macOS.
		var err error
		r.pending.caseProbes, err = casefold.Check(spec, r.Resolver)
		if err != nil {
			return err
		}
	}
	spec.Notes = append(spec.Notes, r.NotesOnIgnored(layers, r.Workspace)...)
	r.git.Finish()
	r.finishProtections()
	r.secrets.ListNestedGitFiles()
	r.listToolState()
	r.listCheckoutParents()
	spec.Unmarked = spec.Decide(r.Workspace).Access == policy.Writable && !r.IsProject(r.Workspace)
	return nil
}

// result returns the Spec of a load that has succeeded.
func (r *resolver) result() *policy.Spec {
	if r.Snapshot != nil {
		r.Snapshot.Taken = true
	}
	return &r.Spec
}
