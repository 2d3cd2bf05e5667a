package egress

import (
	"errors"
	"io"
	"slices"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// carry takes a connection to its destination. confirm, if there is one, tells
// a proxy's client whether that can be done.
func (p *passage) carry(to policy.Destination, confirm func(failure error)) {
	if confirm == nil {
		confirm = func(failure error) {
			if failure != nil {
				reset(p.client)
			}
		}
	}
	way, err := p.judge(p.argv, to)
	if err != nil {
		confirm(p.record("tcp", to, err))
		return
	}
	if p.network.Brokers(to) || p.upstream.takesRequestsFor(to) {
		confirm(nil)
		p.intercept(to)
		return
	}
	server, err := p.dial(way)
	if err != nil {
		confirm(p.record("tcp", to, err))
		return
	}
	defer p.closeAtEnd(server.tcp)()
	confirm(nil)
	meter := p.Traffic.Count("tcp", to, true)
	// The server may speak first, so only the client's bytes wait for the check.
	p.relay(p.client, server, meter, func() bool {
		if !p.network.IsHostPort(to) {
			if _, ok := p.checkHello(to); !ok {
				return false
			}
		}
		n, err := server.Write(p.early)
		meter.Sent.Add(int64(n))
		p.early = nil
		return err == nil
	})
}

// checkHello waits for the client's first bytes. If they are TLS, they must be a hello for this destination.
func (p *passage) checkHello(to policy.Destination) (isTLS, ok bool) {
	if _, err := p.peek(1); err != nil {
		return false, errors.Is(err, io.EOF)
	}
	p.allowFor(greetingTime)
	defer p.allowFor(0)
	isTLS, name, err := readHello(p.peek, to.Port == policy.PortHTTPS)
	if err != nil {
		p.unreadable(to, "its TLS hello", err)
		return isTLS, false
	}
	named, err := policy.ParseHost(name)
	if name == "" || err == nil && p.mayName(to, named) {
		return isTLS, true
	}
	r := event.Refusal{Argv: p.argv, To: to, Reason: event.ReasonOtherName, Rule: p.network.Decide(to).Origin, Detail: "its TLS hello names no valid host"}
	if err == nil {
		r.Detail = "its TLS hello names " + named.String()
	}
	p.Traffic.Refuse("tcp", r)
	return isTLS, false
}

// mayName reports whether a connection may ask for a host. One to an address may
// ask for a name that leads there, and that could have been dialled to the same effect.
func (p *passage) mayName(to policy.Destination, named policy.Host) bool {
	instead := policy.Destination{Host: named, Port: to.Port}
	if named == to.Host || to.Name() != "" || p.network.Brokers(instead) || p.network.Brokers(to) {
		return named == to.Host
	}
	way, err := p.judge(p.argv, instead)
	return err == nil && slices.Contains(way.addresses, to.Addr())
}
