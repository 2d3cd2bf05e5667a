package egress

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// This file has what the gateway does when a grant comes or goes, and while a person is asked for one.

// connectAfterLookup is the time within which a program that has looked a name up is expected to connect to it.
const connectAfterLookup = 2 * time.Second

var errWithdrawn = errors.New("its grant was removed, or has expired")

// adopt opens and closes listeners to match rules that have changed. A failure cannot end the run, whose command may
// have no use for the grant. So it is recorded, as that of a connection is.
func (g *Gateway) adopt(rules *policy.Network) {
	if g.inside == nil {
		return // Nothing listens for a rule. Each connection is steered, or comes through the proxy.
	}
	g.hostPorts.keepOnly(rules.HostPorts)
	g.published.keepOnly(rules.Publish)
	for _, rule := range rules.HostPorts {
		if err := g.openHostPort(rule); err != nil {
			_ = g.recordAttempt("tcp", onLoopback(rule.Port), err)
		}
	}
	for _, rule := range rules.Publish {
		if _, err := g.Publish(rule.Port); err != nil {
			_ = g.recordAttempt(event.ProtocolPublished, onLoopback(rule.Port), err)
		}
	}
	g.listenAtLeases(rules)
}

// keepWhile is closeAtEnd for the connection to a server. It also resets that and the client's, once the rules cease
// to allow them.
func (c *connection) keepWhile(
	isAllowed func(*policy.Network) bool, server *net.TCPConn, meter *event.Meter,
) (closeNow func()) {
	closeServer := c.closeAtEnd(server)
	release := c.rules.While(isAllowed, func() {
		c.Traffic.Fail(meter, errWithdrawn)
		reset(c.client)
		reset(server)
	})
	return func() {
		release()
		closeServer()
	}
}

// isAllowedBy reports whether rules allow a route, with each of its addresses.
func (r route) isAllowedBy(rules *policy.Network) bool {
	isRefused := func(addr netip.Addr) bool { return !rules.DecideAddress(r.Destination, addr).Allowed() }
	return rules.Decide(r.Destination).Allowed() && (r.Name() == "" || !slices.ContainsFunc(r.addresses, isRefused))
}

// answerUnlisted gives a local address to a name about which a person can be asked, without looking it up. A lookup
// cannot wait for long, and does not tell the port. So it is the connection to that address that waits.
func (g *Gateway) answerUnlisted(refused event.Refusal) answer {
	var ports []uint16
	if !g.steering.isAvailable.Load() {
		ports = []uint16{policy.PortHTTP, policy.PortHTTPS}
	}
	leased, err := g.lease(refused.To.Host, ports)
	if err != nil {
		g.Traffic.Refuse(event.ProtocolLookup, refused)
		return noSuchName
	}
	if leased.expectsConnection.CompareAndSwap(false, true) {
		g.pendingLookups.Add(1)
		g.workers.Go(func() {
			defer g.pendingLookups.Add(-1)
			g.recordUnlessConnected(leased, refused)
		})
	}
	return answer{addr: leased.addr}
}

// recordUnlessConnected records the lookup of an unlisted name as refused, if no connection follows it.
func (g *Gateway) recordUnlessConnected(leased *lease, refused event.Refusal) {
	select {
	case <-g.accepting.Done():
	case <-time.After(connectAfterLookup):
	}
	if leased.expectsConnection.Swap(false) && !g.rules.Current().Decide(refused.To).Allowed() {
		g.Traffic.Refuse(event.ProtocolLookup, refused)
	}
}

// Hold is called for a TCP connection to another machine that [Gateway.Dialling] has not taken, and that is about to
// fail. If a person can be asked, it steers the connection to the gateway, to wait there, and reports that it has.
func (g *Gateway) Hold(argv func() []string, at netip.AddrPort, steer Steer) bool {
	if !g.steering.isAvailable.Load() || at.Port() == 0 {
		return false
	}
	rules := g.rules.Current()
	to := policy.Destination{Host: policy.HostAt(at.Addr()), Port: at.Port()}
	if g.inside == nil {
		to = rules.LikelyMeant(to, argv)
	}
	return g.rules.CanWait(to.Host, rules.Decide(to)) && g.steerTo(to, argv(), steer)
}
