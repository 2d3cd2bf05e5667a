package egress

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// The watch sees each connect before the kernel does, and can make it to the
// gateway instead. That serves where no listener can: for an address outside, for
// a port that the command may want itself, and for a host's port, at which all of
// a session's runs listen. It allows nothing: what arrives is judged like the rest.

const portSteered = policy.PortProxy - 1

type steering struct {
	possible atomic.Bool
	via      netip.AddrPort

	mu sync.Mutex
	// expected has where each connection was meant to go, by its own port.
	expected map[uint16]intent
}

type intent struct {
	// to is zero for the proxy.
	to   policy.Destination
	argv []string
}

// A Steer connects the caller's socket to via, and returns the port that it has then, or 0.
type Steer = func(via netip.AddrPort) (from uint16)

// CanSteer says that [Gateway.Dialling] will hear of every connection.
func (g *Gateway) CanSteer() { g.steering.possible.Store(true) }

// Dialling takes an attempt to connect. It reports whether that is the gateway's
// to record, and whether the call should fail.
func (g *Gateway) Dialling(argv func() []string, protocol string, at netip.AddrPort, steer Steer) (taken, refused bool) {
	to := policy.Destination{Host: policy.HostAt(at.Addr()), Port: at.Port()}
	if g.inside == nil {
		to = g.network.Meant(to)
	}
	l := g.names.at(at.Addr())
	switch {
	case at == netip.AddrPortFrom(g.network.Gateway, policy.PortDNS):
		g.askers.resolver.set(argv())
		return true, false
	case at == netip.AddrPortFrom(g.network.Gateway, policy.PortProxy):
		if g.askers.proxy.set(argv()); g.inside != nil || protocol != "tcp" || !g.network.IsOpen() {
			return true, false
		}
		to = policy.Destination{}
	case to.Port == 0 || l == nil && (protocol != "tcp" || !g.network.Decide(to).Allowed()):
		return false, false
	case l != nil:
		to.Host = l.host
		if r, isRefused := g.objectionTo(argv, protocol, to); isRefused {
			g.Traffic.Refuse(protocol, r)
			return true, true // or a server of the command's own might answer
		}
		if l.caller.set(argv()); l.listeners[to.Port] != nil {
			return true, false
		}
	}
	meant, s := intent{to, argv()}, &g.steering
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expected == nil {
		s.expected = map[uint16]intent{}
	}
	from := steer(s.via)
	s.expected[from] = meant
	return from != 0 || g.network.IsHostPort(to), false
}

func (g *Gateway) objectionTo(argv func() []string, protocol string, to policy.Destination) (event.Refusal, bool) {
	if protocol != "tcp" {
		return event.Datagram(argv(), to), true
	}
	if verdict := g.network.Decide(to); !verdict.Allowed() {
		return event.Objected(argv(), to, verdict), true
	}
	return event.Refusal{}, false
}

func (p *passage) steered() {
	sender, _ := p.client.RemoteAddr().(*net.TCPAddr)
	from, s := sender.AddrPort().Port(), &p.steering
	s.mu.Lock()
	meant, known := s.expected[from]
	delete(s.expected, from)
	s.mu.Unlock()
	switch p.argv = meant.argv; {
	case !known || from == 0:
	case meant.to == policy.Destination{}:
		p.proxy()
	default:
		p.carry(meant.to, nil)
	}
}
