package event

import (
	"slices"
	"sync"
	"sync/atomic"

	"cordon/internal/base/policy"
)

// Traffic counts the gateway's connections and refusals during a run. The zero value is ready, and it is safe for
// concurrent use, which a [Sink] is not. So the sink gets one [Traffic.Report] at the end.
type Traffic struct {
	mu sync.Mutex
	// Each verdict has a list of its own, so that a flood of refusals cannot hide a connection that got out.
	allowed, refused List[Connection]
	// meters has an entry for each item of the two lists.
	meters          map[Connection]*Meter
	refusals        []Refusal
	refusalsLeftOut int
	listener        RefusalListener // may be nil
	forward         func(Refusal)   // may be nil
}

// A RefusalListener is called for each refusal of the gateway's as it happens, on any goroutine.
type RefusalListener interface {
	RefusedConnection(protocol string, to policy.Destination)
}

// A Meter counts for all the connections to one destination. The gateway adds the bytes that it relays.
type Meter struct {
	Sent, Received atomic.Int64
	// The mutex of the Traffic guards these two.
	count     int
	lastError string
}

// Alert passes each refusal from now on to listener.
func (t *Traffic) Alert(listener RefusalListener) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listener = listener
}

// Forward passes each refusal from now on to receive, repeated ones too, and on any goroutine. The client learns of the
// refusal only after receive has returned.
func (t *Traffic) Forward(receive func(Refusal)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forward = receive
}

// Count records one more connection, and returns the meter of its destination.
func (t *Traffic) Count(protocol string, to policy.Destination, allowed bool) *Meter {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := &t.refused
	if allowed {
		list = &t.allowed
	}
	connection := ConnectionTo(protocol, to, allowed)
	if list.Add(connection, len(connection.Target)) {
		if t.meters == nil {
			t.meters = map[Connection]*Meter{}
		}
		t.meters[connection] = new(Meter)
	}
	meter, isKept := t.meters[connection]
	if !isKept {
		return new(Meter) // the list is full, so nobody will read this one
	}
	meter.count++
	return meter
}

// Fail records the error of a connection that was allowed.
func (t *Traffic) Fail(meter *Meter, err error) {
	const maxLength = 300
	t.mu.Lock()
	defer t.mu.Unlock()
	text := err.Error()
	meter.lastError = text[:min(len(text), maxLength)]
}

// Refuse counts a refused connection. It keeps one refusal for each destination, reason and program.
func (t *Traffic) Refuse(protocol string, refusal Refusal) {
	t.Count(protocol, refusal.To, false)
	t.mu.Lock()
	listener, forward := t.listener, t.forward
	t.keep(refusal)
	t.mu.Unlock()
	if listener != nil {
		listener.RefusedConnection(protocol, refusal.To)
	}
	if forward != nil {
		forward(refusal)
	}
}

// keep adds a refusal to the list, unless it repeats one. The caller holds mu.
func (t *Traffic) keep(refusal Refusal) {
	if slices.ContainsFunc(t.refusals, refusal.repeats) {
		return
	}
	if len(t.refusals) == MaxItems {
		t.refusalsLeftOut++
		return
	}
	t.refusals = append(t.refusals, refusal)
}

func (r Refusal) repeats(earlier Refusal) bool {
	return r.To == earlier.To && r.Reason == earlier.Reason && ProgramOf(r.Argv) == ProgramOf(earlier.Argv)
}

// A TrafficReport is the final state of a [Traffic].
type TrafficReport struct {
	// Connections has the allowed ones first.
	Connections []Connection
	Refusals    []Refusal
	// ConnectionsLeftOut and RefusalsLeftOut count what did not fit in the lists.
	ConnectionsLeftOut, RefusalsLeftOut int
}

// Report returns what has been counted. Call it after the gateway has closed, when the byte counts are final.
func (t *Traffic) Report() TrafficReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := TrafficReport{
		Refusals:           t.refusals,
		ConnectionsLeftOut: t.allowed.LeftOut + t.refused.LeftOut,
		RefusalsLeftOut:    t.refusalsLeftOut,
	}
	for _, connection := range slices.Concat(t.allowed.Items, t.refused.Items) {
		meter := t.meters[connection]
		connection.Volume = &Volume{Count: meter.count, Sent: meter.Sent.Load(), Received: meter.Received.Load()}
		connection.Error = meter.lastError
		report.Connections = append(report.Connections, connection)
	}
	return report
}
