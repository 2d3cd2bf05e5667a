package egress

import (
	"net/netip"
	"sync"
	"sync/atomic"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// The supervisor is notified of each connect(2) through seccomp, before the kernel carries it out. It can then
// "steer" the connection: connect the command's socket to the gateway instead, and remember where it was meant to go.
//
// That serves where a listener cannot: for an address outside the sandbox, for a port that the command may want to
// bind itself, and for a port of net.host_ports, on which all the runs of a session listen. Steering allows nothing.
// A steered connection is judged like any other.

// portSteered is where the gateway accepts steered connections. Like the proxy's, the command cannot bind it.
const portSteered = policy.PortProxy - 1

type steering struct {
	// isAvailable is set if the supervisor is notified of every connect.
	isAvailable atomic.Bool
	listensAt   netip.AddrPort

	mu sync.Mutex
	// expected holds the steered connections that have not been accepted yet, by the port of the command's socket.
	expected map[uint16]steeredConnection
}

type steeredConnection struct {
	// to is where the command has asked to connect. It is the zero value for the gateway's proxy.
	to   policy.Destination
	argv []string
}

// A Steer connects the command's socket to the gateway at via. It returns the socket's own port, or 0 if it has failed.
type Steer = func(via netip.AddrPort) (from uint16)

// CanSteer tells the gateway that [Gateway.Dialling] will be called for every connect.
func (g *Gateway) CanSteer() { g.steering.isAvailable.Store(true) }

// Dialling is called while a connect of the command's to the address at is waiting. If the connection is the
// gateway's business and no listener would get it, Dialling calls steer, which it never does for UDP. argv returns
// the command line of the caller, which is slow to read.
//
// taken reports that the gateway records the attempt, so that the caller need not.
// refused reports that the call must fail.
func (g *Gateway) Dialling(
	argv func() []string, protocol string, at netip.AddrPort, steer Steer,
) (taken, refused bool) {
	switch {
	case at == netip.AddrPortFrom(g.initial.Gateway, policy.PortDNS):
		g.resolverCaller.set(argv())
		return true, false

	case at == netip.AddrPortFrom(g.initial.Gateway, policy.PortProxy):
		g.proxyCaller.set(argv())
		// On the host's network the proxy has no listener of its own.
		if g.inside == nil && protocol == "tcp" && g.initial.IsOpen() {
			return g.steerTo(policy.Destination{}, argv(), steer), false
		}
		return true, false

	case at.Port() == 0:
		return false, false // The C library connects to port 0 only to learn a route.
	}

	if leased := g.localNames.leaseAt(at.Addr()); leased != nil {
		return g.diallingName(argv(), protocol, leased, at.Port(), steer)
	}
	if protocol != "tcp" {
		return false, false
	}
	rules := g.rules.Current()
	to := policy.Destination{Host: policy.HostAt(at.Addr()), Port: at.Port()}
	if g.inside == nil {
		to = rules.Meant(to)
	}
	isHostPort := rules.IsHostPort(to)
	if !rules.Decide(to).Allowed() || (isHostPort && g.hostPorts.isYielding(to.Port)) {
		return false, false
	}
	// The gateway listens on a port of net.host_ports too, so it gets that connection even if steering fails.
	return g.steerTo(to, argv(), steer) || isHostPort, false
}

// diallingName is [Gateway.Dialling] for a port at a name's local address.
func (g *Gateway) diallingName(
	argv []string, protocol string, leased *lease, port uint16, steer Steer,
) (taken, refused bool) {
	leased.expectsConnection.Store(false)
	to := policy.Destination{Host: leased.host, Port: port}
	if objection, isRefused := g.objectionTo(argv, protocol, to); isRefused {
		g.Traffic.Refuse(protocol, objection)
		// If the call went on, a server of the command's own that listens on all addresses could answer it.
		return true, true
	}
	leased.caller.set(argv)
	if g.localNames.listensOn(leased, port) {
		return true, false
	}
	return g.steerTo(to, argv, steer), false
}

// objectionTo returns the refusal of a connection to a name's local address, if the policy does not allow it and it
// cannot wait for a person's answer.
func (g *Gateway) objectionTo(argv []string, protocol string, to policy.Destination) (event.Refusal, bool) {
	if protocol != "tcp" {
		return event.Datagram(argv, to), true
	}
	if verdict := g.rules.Current().Decide(to); !verdict.Allowed() && !g.rules.CanWait(to.Host, verdict) {
		return event.Objected(argv, to, verdict), true
	}
	return event.Refusal{}, false
}

// steerTo steers one connection, and reports whether that has worked.
func (g *Gateway) steerTo(to policy.Destination, argv []string, steer Steer) bool {
	if err := g.ready(); err != nil {
		_ = g.recordAttempt("tcp", to, err)
		return false
	}
	s := &g.steering
	// The lock is held across the connect, so that serveSteered cannot look for the entry before it is there.
	s.mu.Lock()
	defer s.mu.Unlock()
	from := steer(s.listensAt)
	if from == 0 {
		return false
	}
	if s.expected == nil {
		s.expected = map[uint16]steeredConnection{}
	}
	s.expected[from] = steeredConnection{to: to, argv: argv}
	return true
}

// take returns and forgets the connection that was steered from a port.
func (s *steering) take(from uint16) (steeredConnection, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	steered, found := s.expected[from]
	delete(s.expected, from)
	return steered, found
}

// serveSteered serves a connection to the steering port. It drops one that was not steered there.
func (c *connection) serveSteered() {
	steered, found := c.steering.take(portOf(c.client.RemoteAddr()))
	if !found {
		return
	}
	c.argv = steered.argv
	if steered.to == (policy.Destination{}) {
		c.serveProxy()
	} else {
		c.serveDirect(steered.to)
	}
}
