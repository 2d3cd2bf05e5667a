package run

import (
	"fmt"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// openGatewayInside has the gateway serve in the command's network namespace.
func (r *run) openGatewayInside(network tier.Network) error {
	defer network.Inside.Close()
	rules := &r.view.Network
	inside := &insideSockets{user: -1, namespace: -1}
	g := r.newGateway(inside)
	r.gateway = &gateway{g, sync.OnceFunc(func() {
		g.Close()
		inside.close()
	})}

	socket := int(network.Inside.Fd())
	// cordon owns the namespace's user namespace, and so may bind a port below 1024 there.
	if err := unix.Bind(socket, socketAddress(netip.AddrPortFrom(rules.Gateway, policy.PortDNS))); err != nil {
		return fmt.Errorf("cannot open the run's resolver: %w", err)
	}
	conn, err := net.FileConn(network.Inside)
	queries, isUDP := conn.(*net.UDPConn)
	if !isUDP {
		return fmt.Errorf("cannot open the run's resolver: %w", err)
	}
	inside.resolver = queries
	if err := g.Open(queries); err != nil {
		return err
	}
	return r.publish(network.IsShared)
}

// publish makes the ports of net.publish reachable from the host. A port that is in use there ends the run only if a
// flag has named it. One in a policy file or a grant applies to every command, and most of those have no use for it.
func (r *run) publish(sharesNetwork bool) error {
	for _, rule := range r.view.Network.Publish {
		inUse, err := r.gateway.Publish(rule.Port)
		switch {
		case err != nil && rule.Origin.IsGrant():
			r.session.Note("%v (%v)", err, rule.Origin)
		case err != nil:
			return err
		case !inUse:
		case sharesNetwork:
			// Another run of the session has published the port, and it leads into this same namespace.
		case rule.Origin.IsFlag():
			return hint.Wrap(fmt.Errorf("cannot publish port %d: it is in use on the host", rule.Port),
				"end what listens there, or choose another port")
		default:
			r.session.Note("port %d was in use on the host, and is published only once it is free (%v)",
				rule.Port, rule.Origin)
		}
	}
	return nil
}
