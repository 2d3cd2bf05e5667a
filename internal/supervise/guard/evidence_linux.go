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
	// lastCall is the latest call that was allowed just after a refusal. The kernel may still be running it.
	lastCall allowedCall
	// earlierSuspicion is the time of the latest suspicious call before lastCall.
	earlierSuspicion time.Time
}

type allowedCall struct {
	path string
	time time.Time
}

// raceWindow is how long before a file's change the call that caused it may have been answered.
const raceWindow = 250 * time.Millisecond

func newEvidence() evidence { return evidence{refused: map[string]time.Time{}} }

func (e *evidence) hasRecentRefusal() bool { return time.Since(e.lastRefusal) < raceWindow }

func (e *evidence) addRefusal(path string) {
	const maxPaths = 10_000
	e.lastRefusal = time.Now()
	if _, isKnown := e.refused[path]; isKnown || len(e.refused) < maxPaths {
		e.refused[path] = e.lastRefusal
	}
}

func (e *evidence) addAllowedCall(path string) {
	if e.hasRecentRefusal() {
		e.earlierSuspicion = e.lastSuspicion()
		e.lastCall = allowedCall{path: path, time: time.Now()}
	}
}

// lastSuspicion returns the time of the latest suspicious call.
func (e *evidence) lastSuspicion() time.Time {
	// The kernel stamps files from a coarse clock, which can be this far behind.
	const clockTick = 10 * time.Millisecond
	call := e.lastCall
	if call.path == "" || hostfs.Within(call.path, "/dev") { // A write to a device does not change its ctime.
		return e.earlierSuspicion
	}
	if changeTime(call.path).Before(call.time.Add(-clockTick)) {
		return call.time
	}
	return e.earlierSuspicion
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
