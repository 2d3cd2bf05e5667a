package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long one address is tried alone before the next is tried beside it.
	headStart = 250 * time.Millisecond
)

// dial connects to a destination that judge has allowed, through the user's own proxy if one applies.
func (g *Gateway) dial(to route) (outerConn, error) {
	if g.upstreamErr != nil {
		return outerConn{}, g.upstreamErr
	}
	ctx, cancel := context.WithTimeout(g.running, dialTimeout)
	defer cancel()
	if proxy := g.upstream.proxyFor(to.Destination); proxy != nil {
		return g.upstream.dial(ctx, proxy, to.Destination)
	}
	conn, err := dialAny(ctx, to.addresses, to.Port)
	return outerConn{stream: conn, tcp: conn}, err
}

// dialAny connects to whichever address answers first. net.Dialer does that only for a name, which it would resolve
// again, perhaps to addresses that have not been judged.
func dialAny(ctx context.Context, addresses []netip.Addr, port uint16) (*net.TCPConn, error) {
	dial := func(addr netip.Addr) (*net.TCPConn, error) {
		return new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(addr, port))
	}
	switch len(addresses) {
	case 0:
		return nil, &net.DNSError{Err: "no such host", IsNotFound: true}
	case 1:
		return dial(addresses[0])
	default:
		return raceDials(otherFamilySecond(addresses), dial)
	}
}

// otherFamilySecond moves the first address of the other IP version to the second place, because often one of the two
// versions does not work at all.
func otherFamilySecond(addresses []netip.Addr) []netip.Addr {
	ordered := slices.Clone(addresses)
	other := slices.IndexFunc(ordered, func(addr netip.Addr) bool { return addr.Is4() != ordered[0].Is4() })
	if other > 1 {
		ordered[1], ordered[other] = ordered[other], ordered[1]
	}
	return ordered
}

// raceDials starts one more attempt after each headStart and after each failure. It returns the first connection that
// is made, or else the first error.
func raceDials(addresses []netip.Addr, dial func(netip.Addr) (*net.TCPConn, error)) (*net.TCPConn, error) {
	type result struct {
		conn *net.TCPConn
		err  error
	}
	results := make(chan result)
	raceIsOver := make(chan struct{})
	defer close(raceIsOver)
	attempt := func(addr netip.Addr) {
		conn, err := dial(addr)
		select {
		case results <- result{conn, err}:
		case <-raceIsOver:
			if err == nil {
				_ = conn.Close()
			}
		}
	}

	var firstErr error
	started, failed := 0, 0
	for failed < len(addresses) {
		var startNext <-chan time.Time
		if started < len(addresses) {
			go attempt(addresses[started])
			started++
			startNext = time.After(headStart)
		}
		select {
		case <-startNext:
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			failed++
			if firstErr == nil {
				firstErr = r.err
			}
		}
	}
	return nil, firstErr
}
