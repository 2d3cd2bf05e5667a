package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// lacksIPv6 recognises a machine on which there is no ::1.
func lacksIPv6(addr netip.Addr, err error) bool {
	return addr.Is6() && (errors.Is(err, unix.EADDRNOTAVAIL) || errors.Is(err, unix.EAFNOSUPPORT))
}

// openHostPorts listens for the connections to the host's ports that are not steered.
func (g *Gateway) openHostPorts() error {
	for _, rule := range g.network.HostPorts {
		for _, addr := range policy.Loopbacks() {
			listener, err := g.inside.Listen(netip.AddrPortFrom(addr, rule.Port), true)
			if lacksIPv6(addr, err) {
				continue
			}
			if err != nil {
				return fmt.Errorf("cannot bring the host's port %d inside: %w", rule.Port, err)
			}
			g.accept(listener, func(p *passage) { p.carry(policy.Destination{Host: policy.HostAt(addr), Port: rule.Port}, nil) })
		}
	}
	return nil
}

// Publish makes a port inside reachable on the host's loopback. If that is in
// use it says so, and takes the port as soon as it is free.
func (g *Gateway) Publish(port uint16) (inUse bool, err error) {
	for _, addr := range policy.Loopbacks() {
		at := netip.AddrPortFrom(addr, port)
		switch err := g.publishAt(at); {
		case errors.Is(err, unix.EADDRINUSE):
			inUse = true
			g.senders.Go(func() { g.publishLater(at) })
		case err != nil && !lacksIPv6(addr, err):
			return inUse, fmt.Errorf("cannot publish port %d: %w", port, plain(err))
		}
	}
	return inUse, nil
}

func (g *Gateway) publishAt(at netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err == nil {
		g.accept(listener, func(p *passage) { p.visit(at.Port()) })
	}
	return err
}

func (g *Gateway) publishLater(at netip.AddrPort) {
	again := time.NewTicker(50 * time.Millisecond)
	defer again.Stop()
	for {
		select {
		case <-g.ending.Done():
			return
		case <-again.C:
			if g.publishAt(at) == nil {
				return
			}
		}
	}
}

// visit carries a connection from the host to the command's server.
func (p *passage) visit(port uint16) {
	loopbacks := policy.Loopbacks()
	meter := p.Traffic.Count(event.ProtocolPublished, policy.Destination{Host: policy.HostAt(loopbacks[0]), Port: port}, true)
	for _, addr := range loopbacks {
		if server, err := p.inside.Dial(p.running, netip.AddrPortFrom(addr, port)); err == nil {
			defer p.closeAtEnd(server)()
			p.relay(server, outlet{p.client, p.client}, meter, func() bool { return true })
			return
		}
	}
	reset(p.client)
}
