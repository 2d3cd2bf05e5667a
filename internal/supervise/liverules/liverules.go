// Package liverules keeps the network rules of a run in step with the stored grants, which the user can add and remove
// while the command runs. It tells the gateway when the rules change, ends what they have ceased to allow, and lets a
// refused connection wait for a person's answer.
//
// Start reading at [Rules.Current].
package liverules

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

const (
	// interval is the longest time for which a change goes unnoticed.
	interval = 250 * time.Millisecond
	// maxWaiting is how many connections may wait at one time. A package manager opens up to about 64 at once.
	maxWaiting = 256
)

// An Asker puts a refused connection before a person. Its methods are called on any goroutine.
type Asker interface {
	// CanWait reports whether a person may be asked about host at all just now. It is cheap, and false when headless.
	CanWait(host policy.Host) bool
	// Wait puts the question for a refused connection, and returns once it is answered, its time is over, or ctx ends.
	// The gateway then judges the connection again by the current rules.
	Wait(ctx context.Context, refusal event.Refusal)
}

// A Source says where the rules of a run come from. The zero value stands for rules that never change.
type Source struct {
	// Current returns the rules as they are at this moment, and the same pointer while they are unchanged.
	Current func() *policy.Network
	// Asker may be nil.
	Asker Asker
}

// Rules are the network rules of one run. They are safe for concurrent use.
type Rules struct {
	source  Source
	latest  atomic.Pointer[policy.Network]
	waiting atomic.Int32

	// changing is held while the source is asked and a change is carried out, so that nobody is given rules for which
	// the gateway is not ready. It guards adopt, which is nil before Follow and after Stop, and timer.
	changing sync.Mutex
	adopt    func(*policy.Network)
	timer    *time.Timer

	conditionsMu sync.Mutex
	conditions   map[*condition]struct{}
}

// A condition is what one call of [Rules.While] has registered.
type condition struct {
	holds func(*policy.Network) bool
	end   func()
}

// New returns rules that are initial until [Rules.Follow] is called.
func New(initial *policy.Network, source Source) *Rules {
	r := &Rules{source: source}
	r.latest.Store(initial)
	return r
}

// Follow has the rules follow their source until [Rules.Stop]. adopt is called with each change, one at a time, and
// must not call [Rules.Current].
func (r *Rules) Follow(adopt func(*policy.Network)) {
	if r.source.Current == nil {
		return
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	r.adopt = adopt
	r.timer = time.AfterFunc(interval, r.tick)
}

// Stop keeps the rules as they are. After it has returned, no change is under way.
func (r *Rules) Stop() {
	r.changing.Lock()
	defer r.changing.Unlock()
	r.adopt = nil
	if r.timer != nil {
		r.timer.Stop()
	}
}

func (r *Rules) tick() {
	r.changing.Lock()
	defer r.changing.Unlock()
	if r.adopt != nil {
		r.refresh()
		r.timer.Reset(interval)
	}
}

// Current returns the rules as they are at this moment. It costs a few system calls.
func (r *Rules) Current() *policy.Network {
	r.changing.Lock()
	defer r.changing.Unlock()
	if r.adopt != nil {
		r.refresh()
	}
	return r.latest.Load()
}

// refresh asks the source, and carries out a change. The caller holds changing.
func (r *Rules) refresh() {
	rules := r.source.Current()
	if r.latest.Swap(rules) == rules {
		return
	}
	r.endUnmet(rules)
	r.adopt(rules)
}

func (r *Rules) endUnmet(rules *policy.Network) {
	r.conditionsMu.Lock()
	defer r.conditionsMu.Unlock()
	for c := range r.conditions {
		if !c.holds(rules) {
			delete(r.conditions, c)
			c.end()
		}
	}
}

// While calls end, once, as soon as holds is false of the rules, which may be so already. After release has returned
// it no longer does. Neither holds nor end may block, or call a method of the Rules.
func (r *Rules) While(holds func(*policy.Network) bool, end func()) (release func()) {
	if r.source.Current == nil {
		return func() {}
	}
	c := &condition{holds: holds, end: end}
	r.conditionsMu.Lock()
	defer r.conditionsMu.Unlock()
	// The rules may have changed since the caller looked at them.
	if !holds(r.latest.Load()) {
		end()
		return func() {}
	}
	if r.conditions == nil {
		r.conditions = map[*condition]struct{}{}
	}
	r.conditions[c] = struct{}{}
	return func() {
		r.conditionsMu.Lock()
		defer r.conditionsMu.Unlock()
		delete(r.conditions, c)
	}
}

// CanWait reports whether a connection to host, on which the rules have given this verdict, may wait for an answer.
// Only a host that no rule mentions may. Every other objection is one that the user has made, or should not be invited
// to lift.
func (r *Rules) CanWait(host policy.Host, verdict policy.Verdict) bool {
	if verdict.Objection != policy.Unlisted || r.source.Current == nil || r.source.Asker == nil {
		return false
	}
	// RFC 6761 reserves these names for never resolving, and test suites rely on that.
	if strings.HasSuffix("."+host.Name(), ".invalid") {
		return false
	}
	return r.source.Asker.CanWait(host)
}

// Await returns the rules by which to judge a connection of the program argv. If the current ones refuse it and a
// person can be asked, it first waits for the answer, for any grant that allows the connection, or for ctx to end.
func (r *Rules) Await(ctx context.Context, argv []string, to policy.Destination) *policy.Network {
	rules := r.Current()
	verdict := rules.Decide(to)
	if !r.CanWait(to.Host, verdict) {
		return rules
	}
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > maxWaiting {
		return rules
	}

	ctx, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	release := r.While(func(n *policy.Network) bool { return !n.Decide(to).Allowed() }, stopWaiting)
	defer release()
	r.source.Asker.Wait(ctx, event.Objected(argv, to, verdict))
	return r.Current()
}
