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

// This file joins the command's loopback interface with the host's: net.host_ports leads out, and net.publish in.

// lacksIPv6 reports whether err, from listening at addr, means that the machine has no ::1.
func lacksIPv6(addr netip.Addr, err error) bool {
	return addr.Is6() && (errors.Is(err, unix.EADDRNOTAVAIL) || errors.Is(err, unix.EAFNOSUPPORT))
}

// openHostPorts listens inside on each port of net.host_ports, for the connections that are not steered.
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
			to := policy.Destination{Host: policy.HostAt(addr), Port: rule.Port}
			g.accept(listener, func(c *connection) { c.serveDirect(to) })
		}
	}
	return nil
}

// Publish makes a server of the command's reachable at the same port of the host's loopback interface.
// If that port is in use it reports so, and takes the port as soon as it is free.
func (g *Gateway) Publish(port uint16) (inUse bool, err error) {
	for _, addr := range policy.Loopbacks() {
		at := netip.AddrPortFrom(addr, port)
		err := g.publishAt(at)
		switch {
		case errors.Is(err, unix.EADDRINUSE):
			inUse = true
			g.senders.Go(func() { g.publishWhenFree(at) })
		case err != nil && !lacksIPv6(addr, err):
			return inUse, fmt.Errorf("cannot publish port %d: %w", port, withoutAddresses(err))
		}
	}
	return inUse, nil
}

func (g *Gateway) publishAt(at netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return err
	}
	g.accept(listener, func(c *connection) { c.servePublished(at.Port()) })
	return nil
}

func (g *Gateway) publishWhenFree(at netip.AddrPort) {
	retry := time.NewTicker(50 * time.Millisecond)
	defer retry.Stop()
	for {
		select {
		case <-g.accepting.Done():
			return
		case <-retry.C:
			if g.publishAt(at) == nil {
				return
			}
		}
	}
}

// servePublished relays a client on the host to the command's server, which may listen on either loopback address.
func (c *connection) servePublished(port uint16) {
	loopbacks := policy.Loopbacks()
	to := policy.Destination{Host: policy.HostAt(loopbacks[0]), Port: port}
	meter := c.Traffic.Count(event.ProtocolPublished, to, true)
	for _, addr := range loopbacks {
		server, err := c.inside.Dial(c.running, netip.AddrPortFrom(addr, port))
		if err != nil {
			continue
		}
		closeServer := c.closeAtEnd(server)
		c.relay(server, outerConn{stream: c.client, tcp: c.client}, meter, func() bool { return true })
		closeServer()
		return
	}
	reset(c.client)
}
