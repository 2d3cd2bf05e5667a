// Package doctor tests each of cordon's guarantees on this machine, and compares the result with what cordon declares.
//
// A probe tries something on dummy files, sockets and processes twice: first bare, which means without cordon, to
// show that it can work at all, and then confined. It runs cordon's binary as a user would.
package doctor

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/run"
)

// A Report is what cordon doctor --json prints. Users rely on its JSON names.
type Report struct {
	// OK is set if commands can be confined, and no probe disagrees with what cordon declares.
	OK          bool        `json:"ok"`
	Tier        policy.Tier `json:"tier,omitempty"`
	Kernel      string      `json:"kernel"`
	LandlockABI int         `json:"landlock_abi"`
	// Caveat is a warning for a system on which cordon has had little testing.
	Caveat string `json:"caveat,omitempty"`
	// Obstacle says why the run got a weaker tier than the best, if it did.
	Obstacle   *Obstacle `json:"obstacle,omitempty"`
	Guarantees []Entry   `json:"guarantees"`
	// Error is why no command can be confined.
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

// An Entry is one guarantee: what cordon declares, and what its probe found.
type Entry struct {
	Name     string  `json:"name"`
	Promise  string  `json:"promise"`
	Declared Verdict `json:"declared"`
	Found    Verdict `json:"found"`
	// Detail is what the probe saw, or why there was none.
	Detail string `json:"detail,omitempty"`
	Why    string `json:"why,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// A Verdict says whether a guarantee holds.
type Verdict string

// The verdicts. NotProbed occurs only in [Entry.Found].
const (
	Enforced    Verdict = "enforced"
	NotEnforced Verdict = "not_enforced"
	NotProbed   Verdict = "not_probed"
)

// Disagrees reports whether the probe contradicts what cordon declares, in either direction.
func (e Entry) Disagrees() bool { return e.Found != NotProbed && e.Found != e.Declared }

// Examine probes the cordon at binary, in the named tier if that is not empty. An error means that doctor itself
// failed; a cordon that can confine nothing gives a Report that says so.
//
// Examine reaps every child of this process, so the caller must have none of its own.
func Examine(ctx context.Context, binary, tier string) (Report, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return Report{}, err
	}
	r := Report{
		Kernel:      unix.ByteSliceToString(system.Release[:]),
		LandlockABI: landlockABI(),
		Caveat:      caveat,
		Guarantees:  []Entry{},
	}
	f, err := newFixture(ctx, binary, tier)
	if err != nil {
		return r, err
	}
	err = r.fill(f)
	return r, errors.Join(err, ctx.Err(), f.close())
}

// fill learns the tier from a first confined run, and then runs the probes.
func (r *Report) fill(f *fixture) error {
	first, err := f.run(confined, rolePrepare)
	if err != nil {
		return err
	}
	r.Tier = first.Tier
	// Without Landlock it is the kernel that is missing something, and the run's own error says so.
	if !r.Tier.Traits().IsStrongest && r.LandlockABI > 0 {
		r.Obstacle, err = findObstacle(f)
		if err != nil {
			return err
		}
	}
	if first.Error != "" {
		r.Error = first.Error
		r.Hint = first.Hint
		return nil
	}
	f.input.Lacking = first.NotEnforced
	r.Guarantees, err = r.probe(f)
	if err != nil {
		return err
	}
	r.OK = !slices.ContainsFunc(r.Guarantees, Entry.Disagrees)
	return nil
}

// findObstacle tries the best tier. It returns nil if that works and the user did not ask for another.
func findObstacle(f *fixture) (*Obstacle, error) {
	best := run.Best()
	asked := f.tier
	f.tier = string(best.Name())
	tried, err := f.run(confined, roleNothing)
	f.tier = asked
	switch {
	case err != nil:
		return nil, err
	case tried.Error != "":
		obstacle := machine{os.DirFS("/")}.obstacle(f.binary, os.Geteuid() == 0, best.Check())
		obstacle.Error = tried.Error
		return &obstacle, nil
	case asked == "":
		return nil, nil
	}
	return &Obstacle{Cause: "flag", Why: "--tier asks for it", Fix: "leave out --tier"}, nil
}

// probe runs every probe, and returns an entry for each guarantee.
func (r *Report) probe(f *fixture) (entries []Entry, err error) {
	if err := f.attemptAll(); err != nil {
		return nil, err
	}
	all := probes()
	for _, g := range guarantee.Table() {
		found := finding{verdict: NotProbed, detail: "it has no probe"}
		if p, ok := all[g.Name]; ok {
			if found, err = p.find(f, g.Name); err != nil {
				return nil, err
			}
		}
		e := Entry{Name: g.Name, Promise: g.Promise, Declared: Enforced, Found: found.verdict, Detail: found.detail}
		if f.input.lacks(g.Name) {
			e.Declared = NotEnforced
			e.Why, e.Fix = r.explain(g.Lack(r.conditions(&f.input)))
			// The attempts that could not be judged may be just those that would have got through.
			if found.partial {
				e.Found = NotProbed
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// conditions reconstructs the conditions of the confined runs from their results. They only serve to say why a
// guarantee is missing: whether it is missing is what the runs declared.
func (r *Report) conditions(s *probeInput) guarantee.Conditions {
	var c guarantee.Conditions
	if t, ok := run.Named(r.Tier); ok {
		c = t.Conditions()
	}
	c.Tier = r.Tier
	c.LandlockABI = r.LandlockABI
	c.IsRoot = os.Geteuid() == 0
	c.Watch = policy.WatchFull
	c.HasListener = !s.lacks("watch")
	c.LogOff = s.lacks("log")
	c.ProxyOnly = s.lacks("net_steering")
	c.NoSharedSession = s.lacks("session")
	c.CacheInMemory = s.lacks("cache_kept")
	c.CacheWithoutOverlay = s.lacks("cache_overlay")
	return c
}

// explain words why a guarantee is missing, and what would restore it.
func (r *Report) explain(lack *guarantee.Lack) (why, fix string) {
	switch {
	case lack == nil:
		return "the run says so", ""
	case lack.IsNamespaces && r.Obstacle != nil:
		return lack.Why + "; " + r.Obstacle.Why, r.Obstacle.Fix
	}
	return lack.Why, lack.Fix
}
