package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A Guard looks after one run. Its methods may be called from any goroutine.
type Guard struct {
	mu    sync.Mutex
	spec  *policy.View
	store event.Store

	// vacant holds the protected paths that nobody has made yet.
	vacant []policy.Rule
	// protected holds those that existed too, as the host may remove one.
	protected []policy.Rule
	repositories
	covers covers
	// seals is nil where there are mounts.
	seals map[string]seal
	evidence
	// unmoved maps the source of each refused move to /dev/shm to its target.
	unmoved map[string]string

	// finishing is set once no process is left.
	finishing bool
	findings  []event.Denial
	// err is the first failure to check or to protect a file. The run must end after it.
	err error
}

// A Verdict is the answer to a call. The zero one leaves it to the kernel.
type Verdict struct {
	// Done is set if the guard has made the change itself.
	Done  bool
	Errno unix.Errno
	// Denial is why the call fails. If it has only a Target, the policy's rule for that is why.
	Denial event.Denial
	// Others are further reasons, so that one note can name all the flags that the call needs.
	Others []event.Denial
}

// New returns a guard. It takes stock, so it comes before the command starts.
func New(spec *policy.View, store event.Store) *Guard {
	g := &Guard{spec: spec, store: store, vacant: slices.Clone(spec.Vacant), unmoved: map[string]string{}}
	g.known, g.places, g.refused = map[identity]*repository{}, map[string]*place{}, map[string]time.Time{}
	g.covers.rules = coveredRules(spec)
	g.protected = slices.Concat(spec.Vacant, slices.DeleteFunc(slices.Clone(g.covers.rules), func(r policy.Rule) bool { return r.Access != policy.ReadOnly }))
	if spec.Review { // the host's files are not the run's, and apply checks those that are
		g.vacant = nil
		return g
	}
	for _, dir := range spec.GitFolders {
		if id := identify(dir); id != (identity{}) {
			g.known[id] = &repository{before: g.survey(dir)}
			g.touch(dir)
		}
	}
	if !spec.HasMounts {
		g.seal()
	}
	return g
}

// Change judges an attempt to change a path.
func (g *Guard) Change(change event.Change, at event.Place) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.settle(g.change(change, at), change, at)
}

// settle keeps the evidence that a verdict gives.
func (g *Guard) settle(v Verdict, change event.Change, at event.Place) Verdict {
	if g.suspect() {
		g.checkVacant()
	}
	if v.Denial.Target != "" {
		g.refuse(v.Denial.Target)
	} else if !v.Done && change != event.Remove {
		g.letThrough(at)
	}
	return v
}

func (g *Guard) change(change event.Change, at event.Place) Verdict {
	if v := g.refuseUncovered(change, at); v.Errno != 0 {
		return v
	}
	if g.spec.Decide(at.Path).Access != policy.Writable {
		if v := g.refuseUnsaved(change, at); v.Errno != 0 {
			return v
		}
		return g.mendBefore(at.Path)
	}
	if change.Fails(at) {
		return Verdict{}
	}
	if v := g.refuseLock(change, at); v.Errno != 0 {
		return v
	}
	if v := g.changeVacant(change, at); v.Errno != 0 || g.spec.Review {
		return v
	}
	return g.changeRepository(change, at)
}

// Link judges the source of a hard link, through which the file could be written unseen.
func (g *Guard) Link(source, target event.Place) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isUncovered(source.Path) || g.crossesMounts(source, target) {
		return Verdict{Errno: unix.EXDEV}
	}
	if _, isPrivate := g.spec.PrivateFolder(source.Path); isPrivate {
		return Verdict{}
	}
	v := g.change(event.Write, source)
	if v.Errno == 0 && !g.spec.Review && source.Exists && g.spec.Decide(source.Path).Access == policy.Writable &&
		(filepath.Base(source.Path) == gitrepo.DotGit || g.obeyedIn(source.Path) != nil) {
		v = refusal(unix.EACCES, source.Path, event.ReasonProtected, repositoryRule)
	}
	return v
}

// Rename judges an attempt to rename a path, or with swaps, to exchange two.
func (g *Guard) Rename(from, to event.Place, swaps bool) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !from.Exists {
		return g.settle(Verdict{}, event.Replace, to)
	}
	if v := g.refuseUnsavedMove(from, to); v.Errno != 0 {
		return v
	}
	if g.crossesMounts(from, to) {
		return Verdict{Errno: unix.EXDEV}
	}
	if !swaps && from.Path == to.Path+gitrepo.LockSuffix && g.isConfig(to.Path) {
		return g.settle(g.commitConfig(to.Path), event.Replace, to)
	}
	v := g.move(from, to)
	if swaps && v.Errno == 0 {
		v = g.move(to, from)
	}
	return g.settle(v, event.Replace, to)
}

func (g *Guard) move(from, to event.Place) Verdict {
	// The kernel lets a private folder be renamed with the mounts in it. Their paths would mean nothing then.
	if g.spec.Decide(from.Path).Access == policy.Private {
		if i := slices.IndexFunc(g.spec.Rules, func(r policy.Rule) bool {
			return r.Access == policy.Writable && hostfs.Within(r.Path, from.Path)
		}); i >= 0 {
			return refusal(unix.EBUSY, from.Path, event.ReasonPinned, g.spec.Rules[i].Origin.String())
		}
	}
	if v := g.change(event.Remove, from); v.Errno != 0 {
		return v
	}
	if v := g.moveOntoProtected(from, to); v.Errno != 0 {
		return v
	}
	if v := g.change(event.Replace, to); v.Errno != 0 {
		return v
	}
	return g.follow(from.Path, to.Path)
}

func refusal(errno unix.Errno, path string, reason event.Reason, rule string) Verdict {
	return Verdict{Errno: errno, Denial: event.Denial{Kind: event.KindWrite, Target: path, Reason: reason, Rule: rule}}
}

// Check looks at the files while the command runs. After an error the run must end.
func (g *Guard) Check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.checkVacant()
	g.checkRepositories()
	g.checkSeals()
	g.mend(g.covers.rules)
	return g.err
}

// Finish looks at the files once no process is left, and returns all that was
// found. The error is that of a file that could not be checked or protected.
func (g *Guard) Finish() ([]event.Denial, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.finishing = true
	g.checkVacant()
	g.checkRepositories()
	g.checkSeals()
	return g.findings, g.err
}

// fail records that a path could not be checked or protected. what completes "cannot … PATH".
func (g *Guard) fail(what, path string, cause error) {
	if g.err == nil {
		g.err = fmt.Errorf("ended the run: cannot %s %s: %w", what, hostfs.Shorten(path, g.spec.Home), cause)
	}
}

func (g *Guard) report(path string, reason event.Reason, rule, detail string) {
	const most = 1000
	d := event.Denial{Kind: event.KindProtect, Target: path, Reason: reason, Rule: rule, Detail: detail}
	i := slices.IndexFunc(g.findings, func(known event.Denial) bool { return known.Target == path })
	if i < 0 && len(g.findings) < most {
		g.findings = append(g.findings, d)
	} else if i >= 0 && (reason == event.ReasonAppeared || g.findings[i].Reason == event.ReasonReplaced) {
		g.findings[i] = d // what is still in place matters most
	}
}

// condemn deals with a file that the host would execute. It reports whether that is gone.
func (g *Guard) condemn(path, rule string, tied bool) bool {
	if tied {
		if name, err := g.setAside(path); err == nil {
			g.report(path, event.ReasonSetAside, rule, name)
			return true
		}
	}
	g.report(path, event.ReasonAppeared, rule, "")
	return false
}
