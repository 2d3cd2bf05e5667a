package run

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/broker"
	"cordon/internal/supervise/egress"
)

// A gateway is the run's way out, and its hold on the command's network.
type gateway struct {
	*egress.Gateway
	close func()
}

func (b *box) openGateway(spec *policy.View, credentials *broker.Broker) error {
	network := &spec.Network
	inside := &sockets{user: -1, namespace: -1}
	g := egress.New(network, inside, credentials)
	b.gateway = &gateway{g, sync.OnceFunc(func() {
		g.Close()
		inside.close()
	})}
	socket, err := receiveDescriptor(b.handover)
	if err != nil {
		return fmt.Errorf("cannot receive the resolver's socket: %w", err)
	}
	if socket < 0 {
		return b.tree.Started() // pid 1 has failed, and this says why
	}
	file := os.NewFile(uintptr(socket), "resolver")
	defer file.Close()
	if network.HasConnections() {
		if err := inside.open(socket); err != nil {
			return fmt.Errorf("cannot reach into the command's network: %w", err)
		}
	}
	// The owner of a user namespace may bind a low port in it.
	if err := unix.Bind(socket, socketAddress(netip.AddrPortFrom(network.Gateway, policy.PortDNS))); err != nil {
		return fmt.Errorf("cannot open the run's resolver: %w", err)
	}
	conn, err := net.FileConn(file)
	queries, isUDP := conn.(*net.UDPConn)
	if !isUDP {
		return fmt.Errorf("cannot open the run's resolver: %w", err)
	}
	if err := g.Open(queries); err != nil {
		return err
	}
	return b.publish(network.Publish)
}

// openGatewayOnHost is for the reduced tier. It publishes nothing, as the command's servers are on the host's loopback.
func (b *box) openGatewayOnHost(spec *policy.View, credentials *broker.Broker) error {
	g := egress.New(&spec.Network, nil, credentials)
	b.gateway = &gateway{g, sync.OnceFunc(g.Close)}
	if err := raiseOpenFiles(); err != nil {
		return fmt.Errorf("cannot make room for the command's sockets: %w", err)
	}
	return g.OpenOnHost()
}

// publish fails for a port in use only if this run's own flag names it. One in a
// policy file applies to every command, and most have no use for it.
func (b *box) publish(rules []policy.PortRule) error {
	for _, rule := range rules {
		switch inUse, err := b.gateway.Publish(rule.Port); {
		case err != nil:
			return err
		case !inUse || b.sharesLoopback: // then it leads here already
		case rule.Origin.Line == 0:
			return hint.Wrap(fmt.Errorf("cannot publish port %d: it is in use on the host", rule.Port), "end what listens there, or choose another port")
		default:
			b.session.note("port %d was in use on the host, and is published only once it is free (%v)", rule.Port, rule.Origin)
		}
	}
	return nil
}
