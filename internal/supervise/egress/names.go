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
	"sync/atomic"

	"cordon/internal/base/policy"
)

const (
	// Beyond maxLeases, the name that was used longest ago loses its address.
	maxLeases = 512
	// firstUnprivilegedPort is the lowest port that a command can bind.
	firstUnprivilegedPort = 1024
)

// localNames holds the names that the command has looked up, if they are allowed or a person can be asked about them.
// The resolver gives each an address of its own in 127.128.0.0/9. The address that the command connects to then tells
// which name it means, whatever protocol it speaks.
type localNames struct {
	mu sync.Mutex
	// leases is ordered by the time of the last use, the oldest first.
	leases []*lease
	// isClosed is set once no more listeners may be opened.
	isClosed bool
}

// A lease is one name's local address, with the gateway's listeners there.
type lease struct {
	host policy.Host
	addr netip.Addr
	// listeners is guarded by the mutex of the localNames.
	listeners map[uint16]*net.TCPListener
	caller    lastCaller
	// expectsConnection is set between the lookup of a name that is not allowed and the next connection to it.
	expectsConnection atomic.Bool
}

// use returns the lease that matches, or nil, and marks it as just used. The caller holds mu.
func (n *localNames) use(matches func(*lease) bool) *lease {
	i := slices.IndexFunc(n.leases, matches)
	if i < 0 {
		return nil
	}
	found := n.leases[i]
	n.leases = append(slices.Delete(n.leases, i, i+1), found)
	return found
}

// leaseAt returns the lease that has an address, or nil.
func (n *localNames) leaseAt(addr netip.Addr) *lease {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.use(func(l *lease) bool { return l.addr == addr })
}

// listensOn reports whether a lease has a listener on a port.
func (n *localNames) listensOn(l *lease, port uint16) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return l.listeners[port] != nil
}

func (n *localNames) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isClosed = true
}

func (l *lease) close() {
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
}

// lease returns the lease of a name. For a new name it picks an address, and listens there on ports.
func (g *Gateway) lease(host policy.Host, ports []uint16) (*lease, error) {
	names := &g.localNames
	names.mu.Lock()
	defer names.mu.Unlock()
	if known := names.use(func(l *lease) bool { return l.host == host }); known != nil {
		return known, nil
	}
	if len(names.leases) == maxLeases {
		names.leases[0].close()
		names.leases = slices.Delete(names.leases, 0, 1)
	}

	// The session's other runs share the loopback interface and pick at random too, so an address can be taken.
	const tries = 3
	err := errors.New("the run is ending")
	for try := 0; try < tries && !names.isClosed; try++ {
		fresh := &lease{host: host, addr: randomLocalAddress(), listeners: map[uint16]*net.TCPListener{}}
		if slices.ContainsFunc(names.leases, func(l *lease) bool { return l.addr == fresh.addr }) {
			continue
		}
		if err = g.listenFor(fresh, ports); err == nil {
			names.leases = append(names.leases, fresh)
			return fresh, nil
		}
		fresh.close()
	}
	return nil, err
}

// listenAtLeases listens on the ports that new rules allow for the names that have an address already.
func (g *Gateway) listenAtLeases(rules *policy.Network) {
	if g.steering.isAvailable.Load() {
		return // A connection for which there is no listener is steered.
	}
	names := &g.localNames
	names.mu.Lock()
	defer names.mu.Unlock()
	for _, l := range names.leases {
		if err := g.listenFor(l, rules.Ports(l.host)); err != nil {
			_ = g.recordAttempt("tcp", policy.Destination{Host: l.host}, err)
		}
	}
}

// randomLocalAddress returns an address in 127.128.0.0/9 whose last byte is neither 0 nor 255.
func randomLocalAddress() netip.Addr {
	bits := rand.Uint32() //nolint:gosec // The address is no secret.
	return netip.AddrFrom4([4]byte{127, 128 | byte(bits>>16), byte(bits >> 8), 1 + byte(bits)%254})
}

// listenFor listens at a lease's address on those of the ports whose connections are not steered.
func (g *Gateway) listenFor(l *lease, ports []uint16) error {
	if g.inside == nil {
		return nil // On the host's network every connection is steered.
	}
	for _, port := range ports {
		if l.listeners[port] != nil {
			continue
		}
		// A listener would keep a server of the command's from binding this port on all addresses.
		if port >= firstUnprivilegedPort && g.steering.isAvailable.Load() {
			continue
		}
		listener, err := g.inside.Listen(netip.AddrPortFrom(l.addr, port), false)
		if err != nil {
			return fmt.Errorf("cannot listen inside on port %d: %w", port, err)
		}
		l.listeners[port] = listener
		g.accept(listener, func(c *connection) {
			l.expectsConnection.Store(false)
			c.argv = l.caller.argv()
			c.serveDirect(policy.Destination{Host: l.host, Port: port})
		})
	}
	return nil
}

// isLocalhost reports whether a name is "localhost" or lies beneath it.
func isLocalhost(name string) bool { return strings.HasSuffix("."+name, ".localhost") }

// intendedDestination translates a destination that a client has given to the proxy. A client that resolves names
// itself gives a lease's address, which becomes the name again. localhost becomes 127.0.0.1.
func (g *Gateway) intendedDestination(to policy.Destination) policy.Destination {
	if isLocalhost(to.Name()) {
		to.Host = policy.HostAt(policy.Loopbacks()[0])
	} else if leased := g.localNames.leaseAt(to.Addr()); leased != nil {
		leased.expectsConnection.Store(false)
		to.Host = leased.host
	}
	return to
}
