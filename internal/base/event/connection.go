package event

import "cordon/internal/base/policy"

// A Connection is an attempt to connect.
type Connection struct {
	// Protocol is tcp, udp, unix, ProtocolLookup or ProtocolPublished.
	Protocol string `json:"protocol"`
	// Target is a host and a port, a path, or @ and an abstract name.
	Target  string `json:"target"`
	Allowed bool   `json:"allowed"`
	// Host and Port are set for what leads out of the sandbox.
	Host string `json:"host,omitempty"`
	Port uint16 `json:"port,omitempty"`
	// Volume is set for what reached the gateway.
	*Volume
	// Error is why the last one that failed did so, although it was allowed.
	Error string `json:"error,omitempty"`
}

// A Volume sums up like connections. The command is the one that sends.
type Volume struct {
	Count    int   `json:"count"`
	Sent     int64 `json:"bytes_sent"`
	Received int64 `json:"bytes_received"`
}

var ByDefault = policy.Origin{Source: "default"}

// Datagram returns the refusal of UDP, which no rule allows.
func Datagram(argv []string, to policy.Destination) Refusal {
	return Refusal{Argv: argv, To: to, Reason: ReasonClosed, Rule: ByDefault, Detail: "only TCP leaves the sandbox"}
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

func ConnectionTo(protocol string, to policy.Destination, allowed bool) Connection {
	return Connection{Protocol: protocol, Target: to.String(), Allowed: allowed, Host: to.Host.String(), Port: to.Port}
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
