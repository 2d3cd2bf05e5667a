// Package egress is the only way out of a command's network. It listens on the
// command's loopback, judges each connection by the policy, and dials outside itself.
//
//	a lookup ──────────────▶ resolver: an allowed name gets a local address
//	a connection to that ──▶ ┐
//	CONNECT, SOCKS5 ───────▶ ├─▶ judge ─▶ relay, once a TLS hello is checked
//	one that is steered ───▶ ┘         └▶ forward, a request at a time: for a credential's host, and as an HTTP proxy
//
// All that arrives is hostile. docs/network.md states the limits.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/broker"
)

const (
	maxConnections = 2048
	// With more than a crowd of them, memory comes before speed.
	crowd, memoryGoal = 64, 80 << 20
	// greetingTime is for a proxy's greeting, a TLS handshake or a request's head, from its first byte.
	greetingTime = 10 * time.Second
	// drainTime is how long, after the command's end, what it last sent may take to leave.
	drainTime = time.Second
)

// Inside is the command's network.
type Inside interface {
	// Listen lets the session's other runs listen at the same place if shared is set.
	Listen(at netip.AddrPort, shared bool) (*net.TCPListener, error)
	Dial(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error)
}

// A Gateway serves one run.
type Gateway struct {
	// Traffic is complete after Close.
	Traffic event.Traffic

	network  *policy.Network
	inside   Inside
	broker   *broker.Broker
	upstream upstream
	resolved lookups
	names    names
	steering steering
	pipes    pipes
	// askers have the command line that was last seen to dial the resolver, and the proxy.
	askers struct{ resolver, proxy caller }

	// ending stops the listeners, and running all else.
	ending, running    context.Context
	stopAccepting, end context.CancelFunc
	// workers are all goroutines, and senders those that may still have something of the command's to pass on.
	workers, senders     sync.WaitGroup
	connections, lookups atomic.Int32
}

// A caller holds a command line.
type caller struct{ atomic.Pointer[[]string] }

func (c *caller) set(argv []string) { c.Store(&argv) }

func (c *caller) argv() []string {
	if argv := c.Load(); argv != nil {
		return *argv
	}
	return nil
}

// New returns a gateway, which must be closed. credentials is nil if the network has none,
// and inside if the command has no network of its own.
func New(network *policy.Network, inside Inside, credentials *broker.Broker) *Gateway {
	g := &Gateway{network: network, inside: inside, broker: credentials}
	g.running, g.end = context.WithCancel(context.Background())
	g.ending, g.stopAccepting = context.WithCancel(g.running)
	return g
}

// Open starts to listen. It takes over queries, a socket at the gateway's address.
// For a closed network that is all, so that a note can name the host.
func (g *Gateway) Open(queries *net.UDPConn) (err error) {
	g.closeAtEnd(queries)
	if g.upstream, err = newUpstream(g.network.Upstream); err != nil {
		return err
	}
	if g.workers.Go(func() { g.answer(queries) }); !g.network.IsOpen() {
		return nil
	}
	for port, serve := range map[uint16]func(*passage){policy.PortProxy: (*passage).proxy, portSteered: (*passage).steered} {
		listener, err := g.inside.Listen(netip.AddrPortFrom(g.network.Gateway, port), false)
		if err != nil {
			return fmt.Errorf("cannot open the gateway: %w", err)
		}
		g.accept(listener, serve)
	}
	g.steering.via = netip.AddrPortFrom(g.network.Gateway, portSteered)
	return g.openHostPorts()
}

// OpenOnHost is Open for a command on the host's own loopback, all of whose connections are
// steered. Anyone can reach its one listener, which drops what was not steered there.
func (g *Gateway) OpenOnHost() (err error) {
	if g.upstream, err = newUpstream(g.network.Upstream); err != nil || !g.network.IsOpen() {
		return err
	}
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(g.network.Gateway, 0)))
	if err != nil {
		return fmt.Errorf("cannot open the gateway: %w", err)
	}
	at, _ := listener.Addr().(*net.TCPAddr)
	g.steering.via = netip.AddrPortFrom(g.network.Gateway, uint16(at.Port))
	g.accept(listener, (*passage).steered)
	return nil
}

// OpenProxy is Open for a command that can reach only the proxy, at this listener on the host's loopback.
func (g *Gateway) OpenProxy(listener *net.TCPListener) (err error) {
	if g.upstream, err = newUpstream(g.network.Upstream); err == nil {
		g.accept(listener, (*passage).proxy)
	}
	return err
}

// Close ends every connection. It comes once the command's last process is gone.
func (g *Gateway) Close() {
	g.names.close()
	g.stopAccepting()
	giveUp := time.AfterFunc(drainTime, g.end)
	g.senders.Wait()
	giveUp.Stop()
	g.end()
	g.workers.Wait()
	g.pipes.close()
}

// closeAtEnd returns a function that closes it sooner.
func (g *Gateway) closeAtEnd(conn net.Conn) func() {
	cancel := context.AfterFunc(g.running, func() { _ = conn.Close() })
	return func() {
		cancel()
		_ = conn.Close()
	}
}
