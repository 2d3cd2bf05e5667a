// Package egress is the gateway: the only way out of a command's network. It listens on the command's loopback
// interface, judges each connection by the policy, and connects to the outside itself.
//
//	a DNS query ───────────▶ resolver: an allowed name gets a local address
//	a connection to that ──▶ ┐
//	CONNECT, SOCKS5 ───────▶ ├─▶ judge ─▶ relay the bytes, once a TLS hello has been checked
//	a steered connection ──▶ ┘         └▶ forward HTTP, a request at a time: to a credential's host, or as a proxy
//
// Start reading at judge.go, which every connection passes, and then tunnel.go and forward.go. The rules can change
// during a run; see grants.go.
// Everything that arrives, from the command or from a server, is hostile. docs/network.md states the limits.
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
	"cordon/internal/supervise/liverules"
)

const (
	maxConnections = 2048
	// With more than manyConnections open, the gateway saves memory at the cost of speed: it uses small buffers,
	// and asks the garbage collector to stay below memoryGoal.
	manyConnections = 64
	memoryGoal      = 80 << 20
	// handshakeTimeout is the time for a SOCKS request, a TLS handshake or the head of an HTTP request.
	handshakeTimeout = 10 * time.Second
	// drainTimeout is how long, after the command has ended, the gateway goes on passing on what it sent last.
	drainTimeout = time.Second
)

// Inside makes sockets in the command's network namespace, which the supervisor cannot enter.
type Inside interface {
	// Listen listens at an address. If shared is set, the session's other runs may listen there too.
	Listen(at netip.AddrPort, shared bool) (*net.TCPListener, error)
	// Dial connects to a server of the command's.
	Dial(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error)
}

// A Gateway carries the connections of one run.
type Gateway struct {
	// Traffic counts the connections and the refusals. It is complete after Close.
	Traffic event.Traffic

	// initial is the network that the run began with. It serves only for what no grant changes, such as the gateway's
	// address and the credentials. What is allowed is for rules to say.
	initial *policy.Network
	rules   *liverules.Rules
	// prepare is [Options.Prepare], and ready readies the gateway for connections that lead out. Each does its work at
	// the first call, so that a run without a network pays nothing.
	prepare, ready func() error
	// opening is held while ready opens listeners, which it must not do once Close has begun.
	opening sync.Mutex
	// ready sets these two. With an error, nothing may be dialled.
	upstream    upstream
	upstreamErr error

	inside     Inside         // nil if the command has no network namespace of its own
	broker     *broker.Broker // nil if the policy has no credentials
	dnsCache   dnsCache
	localNames localNames
	steering   steering
	pipes      pipePool

	hostPorts, published bridges
	// A socket does not tell which program uses it. So a refusal is put down to the program that was last seen to
	// connect to the resolver, or to the proxy.
	resolverCaller, proxyCaller lastCaller

	// Close first ends the context accepting, which stops the listeners, and then running, which stops the rest.
	accepting, running         context.Context
	stopAccepting, stopRunning context.CancelFunc
	// workers counts all goroutines. senders counts those that may still have bytes from the command to pass on.
	workers, senders sync.WaitGroup

	openConnections, pendingLookups atomic.Int32
}

// A lastCaller holds the command line of the program that last connected to an address. It is safe for concurrent use.
type lastCaller struct{ latest atomic.Pointer[[]string] }

func (c *lastCaller) set(argv []string) { c.latest.Store(&argv) }

func (c *lastCaller) argv() []string {
	if argv := c.latest.Load(); argv != nil {
		return *argv
	}
	return nil
}

// Options are what a gateway needs beside the rules that the run begins with. Any of them may be left out.
type Options struct {
	// Inside is nil if the command has no network namespace of its own.
	Inside Inside
	// Broker is nil if the policy has no credentials.
	Broker *broker.Broker
	// Source lets the rules change once the gateway is open.
	Source liverules.Source
	// Prepare is called once, before the first connection can leave or enter the sandbox. If the run began without a
	// network, that is while the command runs, and on any goroutine.
	Prepare func() error
}

// New returns a gateway, which must be closed. One of Open, OpenOnHost and OpenProxy starts it.
func New(network *policy.Network, options Options) *Gateway {
	nothing := func() error { return nil }
	g := &Gateway{
		initial: network,
		rules:   liverules.New(network, options.Source),
		prepare: nothing,
		ready:   nothing,
		inside:  options.Inside,
		broker:  options.Broker,
	}
	if options.Prepare != nil {
		g.prepare = sync.OnceValue(options.Prepare)
	}
	g.dnsCache.resolve = net.DefaultResolver.LookupNetIP
	g.running, g.stopRunning = context.WithCancel(context.Background())
	g.accepting, g.stopAccepting = context.WithCancel(g.running)
	return g
}

// start has listen called as soon as the gateway needs its listeners, which is at once if the rules allow any host.
func (g *Gateway) start(listen func() error) error {
	g.ready = sync.OnceValue(func() error {
		g.opening.Lock()
		defer g.opening.Unlock()
		g.upstream, g.upstreamErr = newUpstream(g.initial.Upstream)
		if err := g.prepare(); err != nil {
			return err
		}
		if g.accepting.Err() != nil {
			return nil
		}
		return listen()
	})
	if !g.initial.IsOpen() {
		return nil
	}
	if err := g.ready(); err != nil {
		return err
	}
	return g.upstreamErr
}

// Follow has the gateway go by [Options.Source] from now on. It comes after the gateway is open.
func (g *Gateway) Follow() { g.rules.Follow(g.adopt) }

// Open starts the gateway in the command's network namespace. It takes over queries, the DNS socket at the gateway's
// address. While the rules allow no host it serves only DNS, so that a note can name the host that was refused.
func (g *Gateway) Open(queries *net.UDPConn) error {
	g.closeAtEnd(queries)
	err := g.start(func() error {
		g.steering.listensAt = netip.AddrPortFrom(g.initial.Gateway, portSteered)
		if err := g.listenInside(policy.PortProxy, (*connection).serveProxy); err != nil {
			return err
		}
		return g.listenInside(portSteered, (*connection).serveSteered)
	})
	if err != nil {
		return err
	}
	g.workers.Go(func() { g.serveDNS(queries) })
	for _, rule := range g.initial.HostPorts {
		if err := g.openHostPort(rule); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gateway) listenInside(port uint16, serve func(*connection)) error {
	listener, err := g.inside.Listen(netip.AddrPortFrom(g.initial.Gateway, port), false)
	if err != nil {
		return fmt.Errorf("cannot open the gateway: %w", err)
	}
	g.accept(listener, serve)
	return nil
}

// OpenOnHost starts the gateway for a command that shares the host's network, and all of whose connections are
// steered; see steer.go. Any process on the host can reach the one listener, so that drops every connection that was
// not steered to it.
func (g *Gateway) OpenOnHost() error {
	return g.start(func() error {
		listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(g.initial.Gateway, 0)))
		if err != nil {
			return fmt.Errorf("cannot open the gateway: %w", err)
		}
		g.steering.listensAt = netip.AddrPortFrom(g.initial.Gateway, portOf(listener.Addr()))
		g.accept(listener, (*connection).serveSteered)
		return nil
	})
}

// OpenProxy starts the gateway for a command that can reach only the proxy, at this listener on the host's loopback.
func (g *Gateway) OpenProxy(listener *net.TCPListener) error {
	if err := g.start(func() error { return nil }); err != nil {
		return err
	}
	g.accept(listener, (*connection).serveProxy)
	return nil
}

// Close ends every connection, after it has given the command's last bytes a moment to leave.
// Call it once the command's last process is gone.
func (g *Gateway) Close() {
	g.rules.Stop()
	g.localNames.close()
	g.opening.Lock()
	g.stopAccepting()
	g.opening.Unlock()
	giveUp := time.AfterFunc(drainTimeout, g.stopRunning)
	g.senders.Wait()
	giveUp.Stop()
	g.stopRunning()
	g.workers.Wait()
	g.pipes.close()
}

// closeAtEnd has conn closed when the gateway stops. The function that it returns closes conn at once.
func (g *Gateway) closeAtEnd(conn net.Conn) (closeNow func()) {
	cancel := context.AfterFunc(g.running, func() { _ = conn.Close() })
	return func() {
		cancel()
		_ = conn.Close()
	}
}
