// Package doctor tries each guarantee on dummies, and sets what it finds beside
// what cordon declares. It knows cordon only as a user does, by running it.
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

// A Report is what cordon doctor --json prints. Its fields are a promise to users.
type Report struct {
	// OK is set if commands can be confined, and no probe disagrees with the table.
	OK          bool        `json:"ok"`
	Tier        policy.Tier `json:"tier,omitempty"`
	Kernel      string      `json:"kernel"`
	LandlockABI int         `json:"landlock_abi"`
	// Caveat says how far the tier has been tested, if that is not far.
	Caveat string `json:"caveat,omitempty"`
	// Obstacle is set unless the tier is the full one.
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

// The verdicts. Only a probe gives the last.
const (
	Enforced    Verdict = "enforced"
	NotEnforced Verdict = "not_enforced"
	NotProbed   Verdict = "not_probed"
)

// Disagrees reports whether the probe contradicts the table, in either direction.
func (e Entry) Disagrees() bool { return e.Found != NotProbed && e.Found != e.Declared }

// Examine probes the cordon at binary, in tier if that is not empty. The error is one of doctor's own.
// It reaps every child of this process, which must have no others.
func Examine(ctx context.Context, binary, tier string) (r Report, err error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return r, err
	}
	r.Kernel, r.Guarantees = unix.ByteSliceToString(system.Release[:]), []Entry{}
	if policy.OnMac() {
		r.Caveat = "the macOS tier has not yet been run on a Mac by its authors; these probes are the test of it on yours"
	} else {
		r.LandlockABI = landlockABI()
	}

	l, err := openLab(ctx, binary, tier)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, ctx.Err(), l.close()) }()

	first, err := l.run(confined, roleBegin)
	if err != nil {
		return r, err
	}
	if r.Tier = first.Tier; r.Tier != run.Best().Name() && r.LandlockABI > 0 {
		if r.Obstacle, err = findObstacle(l); err != nil {
			return r, err
		}
	}
	if first.Error != "" {
		r.Error, r.Hint = first.Error, first.Hint
		return r, nil
	}
	l.scene.Lacking = first.NotEnforced
	if r.Guarantees, err = r.probe(l); err != nil {
		return r, err
	}
	r.OK = !slices.ContainsFunc(r.Guarantees, Entry.Disagrees)
	return r, nil
}

// findObstacle tries the full tier. It returns nil if that works and nothing chose another.
func findObstacle(l *lab) (*Obstacle, error) {
	asked := l.tier
	l.tier = string(run.Best().Name())
	tried, err := l.run(confined, roleNothing)
	switch l.tier = asked; {
	case err != nil:
		return nil, err
	case tried.Error != "":
		o := machine{os.DirFS("/")}.obstacle(l.binary, os.Geteuid() == 0, run.Best().Check())
		o.Error = tried.Error
		return &o, nil
	case asked == "":
		return nil, nil
	}
	return &Obstacle{Cause: "flag", Why: "--tier asks for it", Fix: "leave out --tier"}, nil
}

func (r *Report) probe(l *lab) (entries []Entry, err error) {
	if err := l.attemptAll(); err != nil {
		return nil, err
	}
	all := probes()
	for _, g := range guarantee.Table() {
		found := finding{verdict: NotProbed, detail: "it has no probe"}
		if p, ok := all[g.Name]; ok {
			if found, err = p.find(l, g.Name); err != nil {
				return nil, err
			}
		}
		e := Entry{Name: g.Name, Promise: g.Promise, Declared: Enforced, Found: found.verdict, Detail: found.detail}
		if l.scene.lacks(g.Name) {
			e.Declared = NotEnforced
			e.Why, e.Fix = r.explain(g.Lack(r.conditions(&l.scene)))
			if found.partial { // what was left out may be the very gap
				e.Found = NotProbed
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// conditions are those of the runs, as far as their results tell. They serve only to say why.
func (r *Report) conditions(s *scene) guarantee.Conditions {
	var c guarantee.Conditions
	if t, ok := run.Named(r.Tier); ok {
		c = t.Conditions()
	}
	c.LandlockABI = r.LandlockABI
	c.IsRoot = os.Geteuid() == 0
	c.Watch = policy.WatchFull
	c.HasListener = !s.lacks("watch")
	c.Unlogged = s.lacks("log")
	c.Unsteered = s.lacks("net_steering")
	c.Apart = s.lacks("session")
	c.CacheInMemory = s.lacks("cache_kept")
	c.CacheBare = s.lacks("cache_overlay")
	return c
}

func (r *Report) explain(lack *guarantee.Lack) (why, fix string) {
	switch {
	case lack == nil:
		return "the run says so", ""
	case lack == guarantee.NoNamespaces && r.Obstacle != nil:
		return lack.Why + "; " + r.Obstacle.Why, r.Obstacle.Fix
	}
	return lack.Why, lack.Fix
}
