package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/checkouts"
	"cordon/internal/supervise/copies"
	"cordon/internal/supervise/gitfiles"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/indexes"
	"cordon/internal/supervise/lostwork"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/staged"
	"cordon/internal/supervise/units"
	"cordon/internal/supervise/verdict"
)

// A Verdict is the answer to a system call.
type Verdict = verdict.Verdict

// A Guard protects the files of one run. Its methods may be called from any goroutine.
type Guard struct {
	// network returns the network rules as they are at this moment.
	network func() *policy.Network

	spec *policy.View
	view view
	// readOnly holds the rules that protect an existing path inside a writable directory.
	readOnly []policy.Rule
	// protected holds the rules of the protected paths that were absent at the start, followed by those of readOnly.
	protected []policy.Rule

	// mu is held while a call is judged or the files are checked. It covers the fields below, and the view's state.
	mu sync.Mutex
	// narrowing holds the rules that hide or protect part of a directory that is granted. Landlock cannot express
	// those, so each needs a mount. A protected path that appears during the run is added.
	narrowing []policy.Rule
	// absent holds the rules of the protected paths that still do not exist.
	absent       []policy.Rule
	repositories repositories
	staged       staged.Set
	updates      checkouts.Updates
	copies       *copies.Set
	keeper       *gitfiles.Keeper
	// holder is nil if the run holds no changes.
	holder *hold.Holder
	units  *units.Router
	// checkouts has the work trees whose indexes the guard covers, by the paths of those.
	checkouts map[string]*indexes.Checkout
	// seesNoChanges is set if no call that changes a file reaches the guard.
	seesNoChanges bool
	lostWork      *lostwork.Judge
	// lastCheck is when the protected files were last compared.
	lastCheck time.Time
	// isFinishing is set once no process of the run is left.
	isFinishing bool
	findings    []event.Denial
	// err is the first failure to check or to protect a file. The run must end once it is set.
	err error
}

// New returns the guard for a run. It records the state of the protected files, so call it before the command starts.
func New(spec *policy.View, store event.Store) *Guard {
	g := &Guard{
		spec:         spec,
		network:      func() *policy.Network { return &spec.Network },
		narrowing:    narrowingRules(spec),
		repositories: newRepositories(),
		lastCheck:    time.Now(),
		checkouts:    map[string]*indexes.Checkout{},
	}
	g.copies = copies.New(g.narrowing)
	g.keeper = g.newKeeper()
	for _, rule := range g.narrowing {
		if isProtecting(rule) {
			g.readOnly = append(g.readOnly, rule)
		}
	}
	g.protected = slices.Concat(spec.Absent, g.readOnly)

	if spec.HasMounts {
		g.view = &mountView{guard: g, root: -1}
	} else {
		g.view = &hostView{guard: g}
	}
	g.lostWork = lostwork.New(spec, store, g.view.kindOf, g.view.looksMissing)
	g.units = g.newRouter()

	// Under review the command writes to a copy of the workspace. A change in the host's files is then not the
	// run's, and the copy is checked when it is applied.
	if !spec.Review {
		g.absent = slices.Clone(spec.Absent)
		g.trackOwnRepositories()
		g.view.recordProtected()
	}
	return g
}

// isProtecting reports whether the command must not put a file of its own at a rule's path. A masked file may be one
// that the host obeys, such as git's config.
func isProtecting(rule policy.Rule) bool {
	return rule.Access == policy.ReadOnly || rule.Masking != nil
}

func narrowingRules(spec *policy.View) []policy.Rule {
	var rules []policy.Rule
	for _, rule := range spec.Rules {
		parent := spec.Decide(filepath.Dir(rule.Path)).Access
		hides := rule.Access == policy.Hidden || rule.Access == policy.Replaced
		protects := rule.Access == policy.ReadOnly || rule.Access == policy.Cached
		if hides && parent.ShowsHost() || protects && parent == policy.Writable {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Check covers the protected files again that the host has replaced while the command runs.
// After an error the run must end.
func (g *Guard) Check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.takeStaged()
	g.followHeld()
	// This is only so that a file which a race has placed is noticed even if it is gone by the end of the run.
	if time.Since(g.lastCheck) > time.Second {
		g.checkFiles()
	}
	g.view.restoreMounts(g.narrowing)
	g.refreshCopies()
	if g.canHold() && g.spec.IsWholeAgent {
		g.holder.SettleIfQuiet(g.isHarmless)
	}
	return g.err
}

// Finish examines the protected files once no process is left, and returns what all checks have found. An error
// means that some file could not be checked or protected.
func (g *Guard) Finish() ([]event.Denial, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.commitStaged(g.staged.TakeAll(nofollow.MaxFileSize))
	g.findings = append(g.findings, g.keeper.Finish()...)
	g.isFinishing = true
	g.checkFiles()
	g.checkRepositories()
	return g.findings, g.err
}

func (g *Guard) checkFiles() {
	g.lastCheck = time.Now()
	g.checkAbsent()
	g.view.checkProtected()
}

// IsInWritable reports whether path lies in one of the host's directories that the kernel lets the command write.
func (g *Guard) IsInWritable(path string) bool {
	return g.isWritable(path) || g.view.isOnlyGuarded(path)
}

// isWritable reports whether the policy lets the command change the host's file at path.
func (g *Guard) isWritable(path string) bool { return g.spec.Decide(path).Access == policy.Writable }

func (g *Guard) isPrivate(path string) bool {
	_, isPrivate := g.spec.PrivateDir(path)
	return isPrivate
}

// fail records that path could not be checked or protected. verb completes the message "cannot VERB PATH".
func (g *Guard) fail(verb, path string, cause error) {
	if g.err == nil {
		g.err = fmt.Errorf("ended the run: cannot %s %s: %w", verb, hostfs.Shorten(path, g.spec.Home), cause)
	}
}

// FollowNetwork has the guard go by current, in place of the network rules that the run began with.
func (g *Guard) FollowNetwork(current func() *policy.Network) { g.network = current }
