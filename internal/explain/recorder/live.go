package recorder

import (
	"slices"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// This file passes denials on while the run lasts: to [Recorder.Announce], and to the process that was refused.

const (
	// settleTime is how long a denial that may still be withdrawn is kept back.
	settleTime = time.Second
	// maxDiallers is how many of the processes that have lately made a connection are remembered.
	maxDiallers = 64
)

// A herald announces each denial once. It is safe for concurrent use, as the gateway and the timers have goroutines of
// their own.
type herald struct {
	mu sync.Mutex
	// announced is bounded for each kind, so that a flood of one kind hides no other.
	announced map[event.Kind]*event.List[string]
	settling  map[denialKey]*time.Timer
	// diallers has the latest last.
	diallers []dialler
	isOver   bool
}

// A dialler is a process that has made a connection, and so may hear of a refusal from the gateway.
type dialler struct {
	argv   []string
	teller event.Teller
}

// Dialling remembers a process that is about to connect, so that [Recorder.GatewayRefused] can find it.
func (r *Recorder) Dialling(by event.Process) {
	addressee, canTell := by.(event.Addressee)
	if !canTell || r.Explain == nil {
		return
	}
	latest := dialler{by.Argv(), addressee.Teller()}
	h := &r.herald
	h.mu.Lock()
	defer h.mu.Unlock()
	// The gateway knows a process only by its command line, so one entry stands for all that have the same.
	h.diallers = slices.DeleteFunc(h.diallers, func(d dialler) bool { return slices.Equal(d.argv, latest.argv) })
	if len(h.diallers) == maxDiallers {
		h.diallers = slices.Delete(h.diallers, 0, 1)
	}
	h.diallers = append(h.diallers, latest)
}

// GatewayRefused passes a refusal of the gateway's on at once. Any goroutine may call it, because it leaves the summary
// alone: that gets the refusal from [Recorder.AddTraffic].
func (r *Recorder) GatewayRefused(refusal event.Refusal) {
	by := r.assume(refusal.Argv)
	d := connectionDenial(by, refusal)
	if r.hints.isHarmless(d, by) {
		return
	}
	r.complete(by, &d)
	if !r.mattersAtOnce(d, r.hints.isIncidental(d, by)) {
		return
	}
	r.announce(d)
	if teller := r.herald.tellerOf(refusal.Argv); teller != nil {
		teller.Tell(r.Explain(d))
	}
}

// tellerOf returns the way to the process that has last made a connection with this command line, or nil.
func (h *herald) tellerOf(argv []string) event.Teller {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, d := range h.diallers {
		if slices.Equal(d.argv, argv) {
			return d.teller
		}
	}
	return nil
}

// mattersAtOnce is false for a denial that counts only if the command fails. A whole agent's status says nothing of
// the installs that it has run, so there a refused connection always counts.
func (r *Recorder) mattersAtOnce(d event.Denial, isIncidental bool) bool {
	return !isIncidental || r.view.IsWholeAgent && d.Kind == event.KindConnect
}

// tell shows a denial's note to the process that met it, if that is wanted and possible.
func (r *Recorder) tell(by event.Process, d event.Denial) {
	addressee, canTell := by.(event.Addressee)
	if !canTell || r.Explain == nil || r.isLikelyOutput(d) || isOtherLoopback(d, r.lastTold) {
		return
	}
	r.lastTold = d
	addressee.Teller().Tell(r.Explain(d))
}

// isOtherLoopback reports whether d is earlier's port at the other address of localhost, which programs try in turn.
func isOtherLoopback(d, earlier event.Denial) bool {
	isSamePort := d.Grant.Key == policy.GrantHostPort && d.Grant == earlier.Grant
	return isSamePort && d.Program == earlier.Program && d.Target != earlier.Target
}

// isLikelyOutput reports whether a denial is for a path in a directory such as /tmp. A command that names one there is
// as likely about to create it as to read the host's.
func (r *Recorder) isLikelyOutput(d event.Denial) bool {
	isPath := d.Kind == event.KindRead || d.Kind == event.KindWrite
	return isPath && d.Reason == event.ReasonHidden && r.isPrivate(d.Target) && !hostfs.Within(d.Target, r.view.Home)
}

// announceWhenSure announces a denial at once, or after settleTime if what the command does next may withdraw it.
func (r *Recorder) announceWhenSure(d event.Denial) {
	mayBeWithdrawn := d.Reason == event.ReasonHidden || d.Reason == event.ReasonPrivate || d.Reason == event.ReasonHost
	if !mayBeWithdrawn || r.Announce == nil {
		r.announce(d)
		return
	}
	h := &r.herald
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.settling == nil {
		h.settling = map[denialKey]*time.Timer{}
	}
	if h.settling[keyOf(d)] == nil {
		h.settling[keyOf(d)] = time.AfterFunc(settleTime, func() { r.announce(d) })
	}
}

func (r *Recorder) announce(d event.Denial) {
	h := &r.herald
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.Announce == nil || h.isOver {
		return
	}
	if h.announced == nil {
		h.announced = map[event.Kind]*event.List[string]{}
	}
	if h.announced[d.Kind] == nil {
		h.announced[d.Kind] = new(event.List[string])
	}
	if h.announced[d.Kind].Add(d.Target, len(d.Target)) {
		r.Announce(d)
	}
}

// withdraw keeps a denial from being announced, unless that has happened already.
func (h *herald) withdraw(key denialKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if timer := h.settling[key]; timer != nil {
		timer.Stop()
		delete(h.settling, key)
	}
}

// end stops all announcements. What has not been announced by then is in the summary.
func (h *herald) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isOver = true
}
