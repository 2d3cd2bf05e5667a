package ledger

import (
	"net/netip"

	"cordon/internal/policy"
)

// Tripwire stands in a denial, and in a result, where the name of a limit would.
const Tripwire = "tripwire"

// An Alarm hears of attempts as they are made, on any goroutine.
type Alarm interface {
	RefusedCall(call string)
	RefusedConnection(protocol string, to policy.Destination)
	// DialledLoopback takes a TCP connection that the policy allows, and at which nothing may listen.
	DialledLoopback(to netip.AddrPort)
}

// Alert has alarm told of what the ledger takes from now on.
func (l *Ledger) Alert(alarm Alarm) { l.alarm = alarm }

// Alert has alarm told of each refusal from now on.
func (t *Traffic) Alert(alarm Alarm) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.alarm = alarm
}

// Exceeded takes the end of a command that passed the fixed amount of a limit.
func (l *Ledger) Exceeded(argv []string, resource policy.Resource) {
	limit := l.spec.Limits[resource]
	l.ended(argv, Denial{
		Target: string(resource), Detail: resource.Format(limit.Amount), Rule: limit.Origin.String(),
		Grant: policy.GrantAmount(resource, 2*limit.Amount),
	})
}

// Exhausted takes the end of a command that left the machine too little. A higher limit is no fix for that.
func (l *Ledger) Exhausted(argv []string, resource policy.Resource, used int64) {
	l.ended(argv, Denial{Target: string(resource), Detail: resource.Format(used), Rule: l.spec.Limits[resource].AutoOrigin.String()})
}

// Tripped takes the end of a command that did what a tripwire is there for.
func (l *Ledger) Tripped(argv []string, deed string) {
	l.ended(argv, Denial{Target: Tripwire, Detail: deed, Rule: "the policy strict"})
}

func (l *Ledger) ended(argv []string, d Denial) {
	d.Kind, d.Reason = KindLimit, ReasonEnded
	l.deny(planned{l.spec, argv}, d)
}
