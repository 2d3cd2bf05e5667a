package event

import "cordon/internal/base/policy"

// A Connection sums up the attempts to connect to one target that had the same verdict.
type Connection struct {
	// Protocol is "tcp", "udp", "unix", ProtocolLookup or ProtocolPublished.
	Protocol string `json:"protocol"`
	// Target is a host and a port, the path of a Unix socket, or @ and the name of an abstract one.
	Target  string `json:"target"`
	Allowed bool   `json:"allowed"`
	// Host and Port are set if the target is outside the sandbox.
	Host string `json:"host,omitempty"`
	Port uint16 `json:"port,omitempty"`
	// Volume is nil unless the attempts reached the gateway.
	*Volume
	// Error is set if an attempt was allowed and failed all the same. It is the error of the last such attempt.
	Error string `json:"error,omitempty"`
}

// A Volume counts connections, and the bytes that the command sent and received over them.
type Volume struct {
	Count    int   `json:"count"`
	Sent     int64 `json:"bytes_sent"`
	Received int64 `json:"bytes_received"`
}

// The protocols that the gateway records beside "tcp" and "udp".
const (
	ProtocolLookup    = "dns"       // a lookup of a host name
	ProtocolPublished = "published" // a connection from the host to a port that the command has published
)

// ConnectionTo returns the Connection for a destination outside the sandbox.
func ConnectionTo(protocol string, to policy.Destination, allowed bool) Connection {
	return Connection{Protocol: protocol, Target: to.String(), Allowed: allowed, Host: to.Host.String(), Port: to.Port}
}

// A Refusal is a connection, a DNS lookup or an HTTP request that was refused. The recorder turns it into a [Denial].
type Refusal struct {
	// Argv is the command line of the process that tried, if that is known.
	Argv   []string
	To     policy.Destination
	Reason Reason
	Rule   policy.Origin
	// Detail tells the user what was wrong, where the destination alone does not.
	Detail string
	// Needs is the destination that a rule would have to allow. It is the zero value if no rule would help, or if
	// none should be suggested.
	Needs policy.Destination
}

// Datagram returns the refusal of UDP, which no rule can allow.
func Datagram(argv []string, to policy.Destination) Refusal {
	return Refusal{
		Argv:   argv,
		To:     to,
		Reason: ReasonClosed,
		Rule:   policy.DefaultRule.Origin,
		Detail: "only TCP leaves the sandbox",
	}
}

// Objected returns the refusal of a destination that the network rules do not allow.
func Objected(argv []string, to policy.Destination, verdict policy.Verdict) Refusal {
	refusal := Refusal{Argv: argv, To: to, Rule: verdict.Origin}
	switch verdict.Objection {
	case policy.Unlisted:
		refusal.Reason = ReasonClosed
		refusal.Needs = to
	case policy.Denied:
		refusal.Reason = ReasonDenied
	case policy.PrivateAddress:
		refusal.Reason = ReasonAddress
		refusal.Detail = "a private address, which no wildcard reaches"
		refusal.Needs = to
	case policy.LoopbackAddress:
		refusal.Reason = ReasonAddress
		refusal.Detail = "the host's loopback"
		refusal.Needs = to
	default:
		// Clouds hand out credentials at such addresses. Needs stays empty, so that no note invites an agent to retry.
		refusal.Reason = ReasonAddress
		refusal.Detail = "a link-local or special address"
	}
	return refusal
}
