package guard

import (
	"time"

	"cordon/internal/base/hostfs"
)

// evidence decides whether a protected file that has appeared or changed is the run's work. Without evidence the
// file counts as the user's, and the guard only reports it.
//
// A command gets past a refusal by a race: it shows the guard a harmless path, and changes that path before the
// kernel reads it. The guard never learns the result of a call. So it looks for the two traces of such a race, close
// to the time at which the file changed: a refused attempt on that very path, and a suspicious call. A call is
// suspicious if it was allowed just after a refusal, and the file that it named has not changed.
type evidence struct {
	// refused has the time of the latest refusal for each path.
	refused map[string]time.Time
	// lastRefusal is the time of the latest refusal for any path.
	lastRefusal time.Time
	// allowed has, for each path, the time of the latest call that was allowed just after a refusal. Such a call is
	// judged as late as possible, because on a busy machine the kernel may not have run it yet.
	allowed map[string]time.Time
	// earlierSuspicion is the time of the latest suspicious call that is no longer among those.
	earlierSuspicion time.Time
}

// raceWindow is how long before a file's change the call that caused it may have been answered.
const raceWindow = 250 * time.Millisecond

func newEvidence() evidence {
	return evidence{refused: map[string]time.Time{}, allowed: map[string]time.Time{}}
}

func (e *evidence) hasRecentRefusal() bool { return time.Since(e.lastRefusal) < raceWindow }

func (e *evidence) addRefusal(path string) {
	const maxPaths = 10_000
	e.lastRefusal = time.Now()
	if _, isKnown := e.refused[path]; isKnown || len(e.refused) < maxPaths {
		e.refused[path] = e.lastRefusal
	}
}

func (e *evidence) addAllowedCall(path string) {
	const maxPaths = 64
	if !e.hasRecentRefusal() {
		return
	}
	if len(e.allowed) == maxPaths {
		e.earlierSuspicion = e.lastSuspicion()
		clear(e.allowed)
	}
	if called, isKnown := e.allowed[path]; isKnown && called.After(e.earlierSuspicion) && isSuspicious(path, called) {
		e.earlierSuspicion = called
	}
	e.allowed[path] = time.Now()
}

// lastSuspicion returns the time of the latest suspicious call.
func (e *evidence) lastSuspicion() time.Time {
	latest := e.earlierSuspicion
	for path, called := range e.allowed {
		if called.After(latest) && isSuspicious(path, called) {
			latest = called
		}
	}
	return latest
}

// isSuspicious reports whether the file that a call named has not changed since.
func isSuspicious(path string, called time.Time) bool {
	// The kernel stamps files from a coarse clock, which can be this far behind.
	const clockTick = 10 * time.Millisecond
	// A write to a device does not change its ctime.
	return !hostfs.Within(path, "/dev") && changeTime(path).Before(called.Add(-clockTick))
}

// blamesRun reports whether there is evidence that the run has made the file at path as it is now.
func (e *evidence) blamesRun(path string) bool {
	changed := changeTime(path)
	if changed.IsZero() {
		return false
	}
	since := changed.Add(-raceWindow)
	return e.refused[path].After(since) && e.lastSuspicion().After(since)
}
