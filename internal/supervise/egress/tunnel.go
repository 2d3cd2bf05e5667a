package egress

import (
	"errors"
	"io"
	"slices"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/wire"
)

// serveDirect serves a client that believes it has connected to the destination itself. The only way to tell it of a
// failure is a reset.
func (c *connection) serveDirect(to policy.Destination) {
	c.tunnel(to, func(failure error) {
		if failure != nil {
			reset(c.client)
		}
	})
}

// tunnel connects the client to a destination, if the policy allows that, and serves it until it ends.
// It first calls answer, once, with nil or with the reason why there is no connection.
func (c *connection) tunnel(to policy.Destination, answer func(failure error)) {
	allowed, err := c.admit(to)
	if err != nil {
		answer(c.recordAttempt("tcp", to, err))
		return
	}
	if c.initial.Brokers(to) || c.upstream.takesRequestsFor(to) {
		answer(nil)
		c.intercept(to)
		return
	}

	server, err := c.dial(allowed)
	if err != nil {
		answer(c.recordAttempt("tcp", to, err))
		return
	}
	meter := c.Traffic.Count("tcp", to, true)
	closeServer := c.keepWhile(allowed.isAllowedBy, server.tcp, meter)
	defer closeServer()
	answer(nil)

	// In some protocols the server speaks first, so only the client's bytes wait for the check of the TLS hello.
	c.relay(c.client, server, meter, func() bool { return c.sendFirstBytes(allowed, server, meter) })
}

// sendFirstBytes checks the beginning of the client's stream and passes it on. It reports whether the rest may follow.
func (c *connection) sendFirstBytes(to route, server outerConn, meter *event.Meter) bool {
	if !to.isHostPort {
		if _, ok := c.checkHello(to.Destination); !ok {
			return false
		}
	}
	n, err := server.Write(c.peeked)
	meter.Sent.Add(int64(n))
	c.peeked = nil
	return err == nil
}

// checkHello waits for the client's first bytes. If they are TLS, they must be a hello that names this destination or
// no host at all. Otherwise a command could reach any site that shares an address with an allowed one.
// It records a refusal itself.
func (c *connection) checkHello(to policy.Destination) (isTLS, ok bool) {
	if _, err := c.peek(1); err != nil {
		return false, errors.Is(err, io.EOF) // A client may end its direction without sending anything.
	}
	c.setTimeout(handshakeTimeout)
	defer c.clearTimeout()
	isTLS, name, err := wire.ReadHello(c.peek, to.Port == policy.PortHTTPS)
	if err != nil {
		c.recordUnreadable(to, "its TLS hello", err)
		return isTLS, false
	}
	if name == "" {
		return isTLS, true
	}

	named, err := policy.ParseHost(name)
	switch {
	case err != nil:
		c.Traffic.Refuse("tcp", c.otherNameRefusal(to, "its TLS hello names no valid host"))
		return isTLS, false
	case !c.mayName(to, named):
		c.Traffic.Refuse("tcp", c.otherNameRefusal(to, "its TLS hello names "+named.String()))
		return isTLS, false
	default:
		return isTLS, true
	}
}

// mayName reports whether the TLS hello on a connection to a destination may name a host. On a connection to an
// address it may name an allowed host that resolves to that address, since connecting by that name would have had the
// same effect. That is not so for a credential's host, whose connections go through the broker.
func (c *connection) mayName(to policy.Destination, named policy.Host) bool {
	if named == to.Host {
		return true
	}
	byName := policy.Destination{Host: named, Port: to.Port}
	if to.Name() != "" || c.initial.Brokers(byName) || c.initial.Brokers(to) {
		return false
	}
	allowed, err := c.judge(c.rules.Current(), c.argv, byName)
	return err == nil && slices.Contains(allowed.addresses, to.Addr())
}

// otherNameRefusal describes a client that has connected to an allowed destination and then asks for another host.
func (c *connection) otherNameRefusal(to policy.Destination, detail string) event.Refusal {
	return event.Refusal{
		Argv:   c.argv,
		To:     to,
		Reason: event.ReasonOtherName,
		Rule:   c.rules.Current().Decide(to).Origin,
		Detail: detail,
	}
}
