package event

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"cordon/internal/base/policy"
)

// Alert has alarm told of each refusal from now on.
func (t *Traffic) Alert(alarm Alarm) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.alarm = alarm
}

// Traffic is the gateway's account, which [Ledger.Crossed] takes at the end. It is safe for concurrent use.
type Traffic struct {
	mu sync.Mutex
	// Each verdict has a list of its own, so that a flood of refusals hides nothing that got out.
	allowed, refused List[Connection]
	meters           map[Connection]*Meter
	refusals         []Refusal
	leftOut          int
	alarm            Alarm // may be nil
}

// A Meter counts for all the connections to one destination.
type Meter struct {
	Sent, Received atomic.Int64
	count          int
	failure        string
}

// Count takes one more connection.
func (t *Traffic) Count(protocol string, to policy.Destination, allowed bool) *Meter {
	t.mu.Lock()
	defer t.mu.Unlock()
	c, kept := ConnectionTo(protocol, to, allowed), &t.refused
	if allowed {
		kept = &t.allowed
	}
	if t.meters == nil {
		t.meters = map[Connection]*Meter{}
	}
	if kept.Add(c, len(c.Target)) {
		t.meters[c] = new(Meter)
	}
	meter := cmp.Or(t.meters[c], new(Meter))
	meter.count++
	return meter
}

// Fail takes why a connection that was allowed came to nothing.
func (t *Traffic) Fail(meter *Meter, err error) {
	const longest = 300
	t.mu.Lock()
	defer t.mu.Unlock()
	text := err.Error()
	meter.failure = text[:min(len(text), longest)]
}

// Refuse takes a refusal.
func (t *Traffic) Refuse(protocol string, r Refusal) {
	t.Count(protocol, r.To, false)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alarm != nil {
		t.alarm.RefusedConnection(protocol, r.To)
	}
	switch {
	case slices.ContainsFunc(t.refusals, func(known Refusal) bool {
		return known.To == r.To && known.Reason == r.Reason && ProgramOf(known.Argv) == ProgramOf(r.Argv)
	}):
	case len(t.refusals) < MaxItems:
		t.refusals = append(t.refusals, r)
	default:
		t.leftOut++
	}
}

// A TrafficReport is the final state of a [Traffic].
type TrafficReport struct {
	Connections []Connection
	Refusals    []Refusal
	// ConnectionsLeftOut and RefusalsLeftOut count what did not fit in the lists.
	ConnectionsLeftOut, RefusalsLeftOut int
}

// Report returns what has been counted. Call it after the gateway has closed, when the byte counts are final.
func (t *Traffic) Report() TrafficReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := TrafficReport{Refusals: t.refusals, ConnectionsLeftOut: t.allowed.LeftOut + t.refused.LeftOut, RefusalsLeftOut: t.leftOut}
	for _, c := range slices.Concat(t.allowed.Items, t.refused.Items) {
		m := t.meters[c]
		c.Volume, c.Error = &Volume{m.count, m.Sent.Load(), m.Received.Load()}, m.failure
		report.Connections = append(report.Connections, c)
	}
	return report
}
