package ledger

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cordon/internal/policy"
)

// Traffic is the gateway's account, which [Ledger.Crossed] takes at the end. It is safe for concurrent use.
type Traffic struct {
	mu sync.Mutex
	// Each verdict has a list of its own, so that a flood of refusals hides nothing that got out.
	allowed, refused list[Connection]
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

// A Refusal is a connection, a lookup or a request that the gateway turned down.
type Refusal struct {
	Argv   []string
	To     policy.Destination
	Reason Reason
	Rule   policy.Origin
	// Detail is what the destination alone does not tell.
	Detail string
	// Needs is the destination that a rule would have to allow, if that would do.
	Needs policy.Destination
}

// The protocols of the gateway's connections, beside tcp and udp.
const (
	ProtocolLookup    = "dns"
	ProtocolPublished = "published"
)

func connectionTo(protocol string, to policy.Destination, allowed bool) Connection {
	return Connection{Protocol: protocol, Target: to.String(), Allowed: allowed, Host: to.Host.String(), Port: to.Port}
}

// Count takes one more connection.
func (t *Traffic) Count(protocol string, to policy.Destination, allowed bool) *Meter {
	t.mu.Lock()
	defer t.mu.Unlock()
	c, kept := connectionTo(protocol, to, allowed), &t.refused
	if allowed {
		kept = &t.allowed
	}
	if t.meters == nil {
		t.meters = map[Connection]*Meter{}
	}
	if kept.add(c, len(c.Target)) {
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
		return known.To == r.To && known.Reason == r.Reason && programOf(known.Argv) == programOf(r.Argv)
	}):
	case len(t.refusals) < maxItems:
		t.refusals = append(t.refusals, r)
	default:
		t.leftOut++
	}
}

// Objected returns the refusal for a verdict against a destination.
func Objected(argv []string, to policy.Destination, verdict policy.Verdict) Refusal {
	r := Refusal{Argv: argv, To: to, Rule: verdict.Origin, Reason: ReasonAddress, Needs: to}
	switch verdict.Objection {
	case policy.Unlisted:
		r.Reason = ReasonClosed
	case policy.Denied:
		r.Reason, r.Needs = ReasonDenied, policy.Destination{}
	case policy.PrivateAddress:
		r.Detail = "a private address, which no wildcard reaches"
	case policy.LoopbackAddress:
		r.Detail = "the host's loopback"
	default: // where clouds hand out credentials, so an agent is not invited to retry
		r.Detail, r.Needs = "a link-local or special address", policy.Destination{}
	}
	return r
}

// Crossed takes the gateway's account, once that is closed.
func (l *Ledger) Crossed(t *Traffic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range slices.Concat(t.allowed.items, t.refused.items) {
		m := t.meters[c]
		c.Volume, c.Error = &Volume{m.count, m.Sent.Load(), m.Received.Load()}, m.failure
		l.crossings = append(l.crossings, c)
	}
	l.connections.leftOut += t.allowed.leftOut + t.refused.leftOut
	for _, r := range t.refusals {
		l.refusedConnection(planned{l.spec, r.Argv}, r)
	}
	if t.leftOut > 0 {
		l.denials.of(KindConnect).leftOut += t.leftOut
	}
}

func (l *Ledger) refusedConnection(by Process, r Refusal) {
	d := Denial{Kind: KindConnect, Target: r.To.String(), Reason: r.Reason, Rule: r.Rule.String(), Detail: r.Detail}
	if r.Reason == ReasonClosed && r.To.Name() != "" {
		d.knownAs = r.To.Name() + ":53"
	}
	if r.Needs != (policy.Destination{}) {
		if r.Needs.Port == 0 {
			r.Needs.Port = l.likelyPort(by.Argv(), r.Needs.Host)
		}
		// A name that leads to loopback needs the address, and not the port inside.
		if d.Grant = policy.GrantFor(r.Needs); r.To.Name() != "" {
			d.Grant = policy.GrantHost(r.Needs)
		}
	}
	l.deny(by, d)
}

// likelyPort guesses from a command line what a name was looked up for. It is 0 if nothing says.
func (l *Ledger) likelyPort(argv []string, host policy.Host) uint16 {
	usual, option := l.hints().PortOf(programOf(argv))
	for i, arg := range argv {
		_, after, named := strings.Cut(strings.ToLower(arg), host.String()+":")
		if i > 0 && option != "" && argv[i-1] == option {
			after, named = arg, true
		}
		digits := after[:len(after)-len(strings.TrimLeft(after, "0123456789"))]
		if to, err := policy.ParseDestination("any:"+digits, 0); named && err == nil {
			return to.Port
		}
	}
	return usual
}
