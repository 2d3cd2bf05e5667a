package egress

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"cordon/internal/base/policy"
)

const (
	// Past maxNames, the one that was used longest ago loses its address.
	maxNames = 512
	// firstOpenPort is the lowest that a command can bind.
	firstOpenPort = 1024
)

// names are those that the command has looked up. Each has an address of its
// own in 127.128.0.0/9, by which a connection of any protocol is told apart.
type names struct {
	mu sync.Mutex
	// leases has the last one used at its end.
	leases []*lease
	// closed is set once no more listeners may be opened.
	closed bool
}

type lease struct {
	host      policy.Host
	addr      netip.Addr
	listeners map[uint16]*net.TCPListener
	caller    caller
}

// use returns the lease that fits, or nil. It needs the lock.
func (n *names) use(fits func(*lease) bool) *lease {
	i := slices.IndexFunc(n.leases, fits)
	if i < 0 {
		return nil
	}
	found := n.leases[i]
	n.leases = append(slices.Delete(n.leases, i, i+1), found)
	return found
}

func (n *names) at(addr netip.Addr) *lease {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.use(func(l *lease) bool { return l.addr == addr })
}

func (n *names) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
}

func (l *lease) close() {
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
}

// lease returns a name's address, with a listener on each of its ports.
func (g *Gateway) lease(host policy.Host, ports []uint16) (netip.Addr, error) {
	const tries = 3 // the session's other runs pick at random too
	n := &g.names
	n.mu.Lock()
	defer n.mu.Unlock()
	if known := n.use(func(l *lease) bool { return l.host == host }); known != nil {
		return known.addr, nil
	}
	if len(n.leases) == maxNames {
		n.leases[0].close()
		n.leases = slices.Delete(n.leases, 0, 1)
	}
	err := errors.New("the run is ending")
	for try := 0; try < tries && !n.closed; try++ {
		bits := rand.Uint32() //nolint:gosec // no secret
		l := &lease{host: host, addr: netip.AddrFrom4([4]byte{127, 128 | byte(bits>>16), byte(bits >> 8), 1 + byte(bits)%254})}
		if slices.ContainsFunc(n.leases, func(other *lease) bool { return other.addr == l.addr }) {
			continue
		}
		if err = g.listenFor(l, ports); err == nil {
			n.leases = append(n.leases, l)
			return l.addr, nil
		}
		l.close()
	}
	return netip.Addr{}, err
}

func (g *Gateway) listenFor(l *lease, ports []uint16) error {
	l.listeners = map[uint16]*net.TCPListener{}
	for _, port := range ports {
		// A listener there would keep the command's own server from that port, on all addresses.
		if g.inside == nil || port >= firstOpenPort && g.steering.possible.Load() {
			continue
		}
		listener, err := g.inside.Listen(netip.AddrPortFrom(l.addr, port), false)
		if err != nil {
			return fmt.Errorf("cannot listen inside on port %d: %w", port, err)
		}
		l.listeners[port] = listener
		g.accept(listener, func(p *passage) {
			p.argv = l.caller.argv()
			p.carry(policy.Destination{Host: l.host, Port: port}, nil)
		})
	}
	return nil
}

func isLocalName(name string) bool { return strings.HasSuffix("."+name, ".localhost") }

// meant returns the destination that the command means by one that it gives to the proxy.
func (g *Gateway) meant(to policy.Destination) policy.Destination {
	if isLocalName(to.Name()) {
		to.Host = policy.HostAt(policy.Loopbacks()[0])
	} else if l := g.names.at(to.Addr()); l != nil {
		to.Host = l.host
	}
	return to
}
