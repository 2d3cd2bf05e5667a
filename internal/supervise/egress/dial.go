package egress

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	dialTime = 30 * time.Second
	// headStart is what each address gets before the next one is tried as well.
	headStart = 250 * time.Millisecond
)

func (g *Gateway) dial(way route) (outlet, error) {
	ctx, cancel := context.WithTimeout(g.running, dialTime)
	defer cancel()
	if proxy := g.upstream.proxyFor(way.Destination); proxy != nil {
		return g.upstream.tunnel(ctx, proxy, way.Destination)
	}
	conn, err := dialAny(ctx, way.addresses, way.Port)
	return outlet{conn, conn}, err
}

// dialAny connects to whichever address answers first.
func dialAny(ctx context.Context, addresses []netip.Addr, port uint16) (*net.TCPConn, error) {
	dial := func(addr netip.Addr) (*net.TCPConn, error) {
		return new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(addr, port))
	}
	switch len(addresses) {
	case 0:
		return nil, &net.DNSError{Err: "no such host", IsNotFound: true}
	case 1:
		return dial(addresses[0])
	}
	// The other family comes second, as one of the two is often broken as a whole.
	if i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.Is4() != addresses[0].Is4() }); i > 1 {
		addresses = slices.Clone(addresses)
		addresses[1], addresses[i] = addresses[i], addresses[1]
	}

	type attempt struct {
		conn *net.TCPConn
		err  error
	}
	attempts, decided := make(chan attempt), make(chan struct{})
	defer close(decided)
	var firstErr error
	for started, failed := 0, 0; failed < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go func(addr netip.Addr) {
				conn, err := dial(addr)
				select {
				case attempts <- attempt{conn, err}:
				case <-decided:
					if err == nil {
						_ = conn.Close()
					}
				}
			}(addresses[started])
			started, next = started+1, time.After(headStart)
		}
		select {
		case <-next:
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			failed, firstErr = failed+1, cmp.Or(firstErr, a.err)
		}
	}
	return nil, firstErr
}
