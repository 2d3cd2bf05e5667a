package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// This file joins the command's loopback interface with the host's: net.host_ports leads out, and net.publish in.

// A bridge stands for the listeners of one entry of net.host_ports or net.publish.
type bridge struct {
	// granted ends when the rules cease to have the port. The listeners are then closed.
	granted  context.Context
	withdraw context.CancelFunc
	// isYielding is set while a server of the session's own has a port of net.host_ports.
	isYielding atomic.Bool
}

// bridges holds the bridges of one of the two lists, by port.
type bridges struct {
	mu     sync.Mutex
	byPort map[uint16]*bridge
}

// add returns a new bridge, or nil if the port has one already.
func (all *bridges) add(port uint16) *bridge {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byPort[port] != nil {
		return nil
	}
	if all.byPort == nil {
		all.byPort = map[uint16]*bridge{}
	}
	b := new(bridge)
	b.granted, b.withdraw = context.WithCancel(context.Background())
	all.byPort[port] = b
	return b
}

// keepOnly withdraws the bridges for which there is no rule.
func (all *bridges) keepOnly(rules []policy.PortRule) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for port, b := range all.byPort {
		if !hasPort(rules, port) {
			b.withdraw()
			delete(all.byPort, port)
		}
	}
}

func (all *bridges) isYielding(port uint16) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	b := all.byPort[port]
	return b != nil && b.isYielding.Load()
}

func hasPort(rules []policy.PortRule, port uint16) bool {
	return slices.ContainsFunc(rules, func(rule policy.PortRule) bool { return rule.Port == port })
}

// acceptFor is accept for a listener that ends with a bridge.
func (g *Gateway) acceptFor(b *bridge, listener *net.TCPListener, serve func(*connection)) {
	context.AfterFunc(b.granted, func() { _ = listener.Close() })
	g.accept(listener, serve)
}

// retry calls listen in the background, at intervals, until it succeeds or the bridge or the gateway ends.
func (g *Gateway) retry(b *bridge, interval time.Duration, listen func() error) {
	g.senders.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-g.accepting.Done():
				return
			case <-b.granted.Done():
				return
			case <-ticker.C:
				if listen() == nil {
					return
				}
			}
		}
	})
}

// lacksIPv6 reports whether err, from listening at addr, means that the machine has no ::1.
func lacksIPv6(addr netip.Addr, err error) bool {
	return addr.Is6() && (errors.Is(err, unix.EADDRNOTAVAIL) || errors.Is(err, unix.EAFNOSUPPORT))
}

// openHostPort listens inside on a port of net.host_ports, for the connections that are not steered.
//
// Runs share a loopback whatever their grants, so a server of the session's may have had the port before it was
// granted. That server keeps the port and its clients for as long as it listens.
func (g *Gateway) openHostPort(rule policy.PortRule) error {
	b := g.hostPorts.add(rule.Port)
	if b == nil {
		return nil
	}
	if err := g.prepare(); err != nil {
		return err
	}
	listen := func() error {
		err := g.listenAtHostPort(b, rule.Port)
		b.isYielding.Store(errors.Is(err, unix.EADDRINUSE))
		return err
	}
	err := listen()
	if b.isYielding.Load() && rule.Origin.IsGrant() {
		g.retry(b, 250*time.Millisecond, listen)
		return nil
	}
	return err
}

// listenAtHostPort listens on both addresses of localhost or on neither, so that the name leads to one server.
func (g *Gateway) listenAtHostPort(b *bridge, port uint16) error {
	listeners := map[netip.Addr]*net.TCPListener{}
	for _, addr := range policy.Loopbacks() {
		listener, err := g.inside.Listen(netip.AddrPortFrom(addr, port), true)
		if lacksIPv6(addr, err) {
			continue
		}
		if err != nil {
			for _, opened := range listeners {
				_ = opened.Close()
			}
			return fmt.Errorf("cannot bring the host's port %d inside: %w", port, err)
		}
		listeners[addr] = listener
	}
	for addr, listener := range listeners {
		to := policy.Destination{Host: policy.HostAt(addr), Port: port}
		g.acceptFor(b, listener, func(c *connection) { c.serveDirect(to) })
	}
	return nil
}

// Publish makes a server of the command's reachable at the same port of the host's loopback interface.
// If that port is in use it reports so, and takes the port as soon as it is free.
func (g *Gateway) Publish(port uint16) (inUse bool, err error) {
	b := g.published.add(port)
	if b == nil {
		return false, nil
	}
	if err := g.prepare(); err != nil {
		return false, err
	}
	for _, addr := range policy.Loopbacks() {
		listen := func() error { return g.publishAt(b, netip.AddrPortFrom(addr, port)) }
		err := listen()
		switch {
		case errors.Is(err, unix.EADDRINUSE):
			inUse = true
			g.retry(b, 50*time.Millisecond, listen)
		case err != nil && !lacksIPv6(addr, err):
			return inUse, fmt.Errorf("cannot publish port %d: %w", port, withoutAddresses(err))
		}
	}
	return inUse, nil
}

func (g *Gateway) publishAt(b *bridge, at netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return err
	}
	g.acceptFor(b, listener, func(c *connection) { c.servePublished(at.Port()) })
	return nil
}

// servePublished relays a client on the host to the command's server, which may listen on either loopback address.
func (c *connection) servePublished(port uint16) {
	meter := c.Traffic.Count(event.ProtocolPublished, onLoopback(port), true)
	isPublished := func(rules *policy.Network) bool { return hasPort(rules.Publish, port) }
	for _, addr := range policy.Loopbacks() {
		server, err := c.inside.Dial(c.running, netip.AddrPortFrom(addr, port))
		if err != nil {
			continue
		}
		closeServer := c.keepWhile(isPublished, server, meter)
		c.relay(server, outerConn{stream: c.client, tcp: c.client}, meter, func() bool { return true })
		closeServer()
		return
	}
	reset(c.client)
}

func onLoopback(port uint16) policy.Destination {
	return policy.Destination{Host: policy.HostAt(policy.Loopbacks()[0]), Port: port}
}
