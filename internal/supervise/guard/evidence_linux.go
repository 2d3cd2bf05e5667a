package guard

import (
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
)

// A file that appears is the user's unless there is evidence that it is the run's.
// The watch never learns what came of a call, so the evidence is a refused attempt on that
// very path and, moments later, a call that may have done something else than it seemed to.
type evidence struct {
	refused map[string]time.Time
	// last is the latest call that was let through after a refusal.
	last struct {
		event.Place
		time time.Time
	}
	lastRefusal, doubtful time.Time
}

// slack is how long before a file's change the call behind it may have been answered.
const slack = 250 * time.Millisecond

// suspect reports whether the run has just been refused something.
func (e *evidence) suspect() bool { return time.Since(e.lastRefusal) < slack }

func (e *evidence) refuse(path string) {
	const most = 10_000
	e.lastRefusal = time.Now()
	if _, known := e.refused[path]; known || len(e.refused) < most {
		e.refused[path] = time.Now()
	}
}

func (e *evidence) letThrough(at event.Place) {
	if e.suspect() {
		e.doubtful = e.lastDoubt()
		e.last.Place, e.last.time = at, time.Now()
	}
}

// lastDoubt returns the time of the latest call that has no changed file to show for itself.
func (e *evidence) lastDoubt() time.Time {
	const tick = 10 * time.Millisecond // of the clock that stamps files
	if e.last.Path != "" && !hostfs.Within(e.last.Path, "/dev") && changeTime(e.last.Path).Before(e.last.time.Add(-tick)) {
		return e.last.time
	}
	return e.doubtful
}

// ties reports whether the run may be taken to have made path as it is now.
func (e *evidence) ties(path string) bool {
	changed := changeTime(path)
	since := changed.Add(-slack)
	return !changed.IsZero() && e.refused[path].After(since) && e.lastDoubt().After(since)
}

func changeTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}
