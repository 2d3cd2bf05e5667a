package egress

import (
	"errors"
	"net"
	"net/netip"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A route is a destination that the policy allows, with the addresses that may be dialled for it.
// Only judge makes one, and the gateway dials nothing else but the user's own proxy.
type route struct {
	policy.Destination
	// addresses is empty if only the user's proxy can resolve the name.
	addresses []netip.Addr
	// isHostPort is set for a port of net.host_ports.
	isHostPort bool
}

// A refusal is the error for a connection or a request that the policy does not allow.
type refusal struct{ event.Refusal }

func (r *refusal) Error() string {
	if r.Detail != "" {
		return "cordon refused " + r.To.String() + ": " + r.Detail
	}
	return "cordon's policy does not allow " + r.To.String()
}

func isRefusal(err error) bool {
	_, found := errors.AsType[*refusal](err)
	return found
}

// admit judges a destination to which the client wants to connect. It may first wait for a person's answer.
func (c *connection) admit(to policy.Destination) (route, error) {
	return c.judge(c.rules.Await(c.accepting, c.argv, to), c.argv, to)
}

// judge decides whether the program argv may connect to a destination. The error is a [*refusal] if it may not.
// A name is resolved only once it is allowed, because a DNS query could itself carry data out.
func (g *Gateway) judge(rules *policy.Network, argv []string, to policy.Destination) (route, error) {
	if verdict := rules.Decide(to); !verdict.Allowed() {
		return route{}, &refusal{event.Objected(argv, to, verdict)}
	}
	if err := g.ready(); err != nil {
		return route{}, err
	}
	switch {
	case rules.IsHostPort(to):
		return route{Destination: to, addresses: loopbacksFrom(to.Addr()), isHostPort: true}, nil
	case to.Name() == "":
		return route{Destination: to, addresses: []netip.Addr{to.Addr()}}, nil
	default:
		return g.judgeAddresses(rules, argv, to)
	}
}

// loopbacksFrom returns both addresses of localhost, with first in front. The host's server may listen on only one.
func loopbacksFrom(first netip.Addr) []netip.Addr {
	addresses := []netip.Addr{first}
	for _, addr := range policy.Loopbacks() {
		if addr != first {
			addresses = append(addresses, addr)
		}
	}
	return addresses
}

// judgeAddresses resolves an allowed name, and keeps those of its addresses that the policy allows too.
func (g *Gateway) judgeAddresses(rules *policy.Network, argv []string, to policy.Destination) (route, error) {
	isProxied := g.upstream.proxyFor(to) != nil
	found, err := g.dnsCache.find(g.running, to.Name(), rules.Decide(to).Exact, isProxied)
	if err != nil && !isProxied {
		return route{}, err
	}

	allowed := route{Destination: to}
	var firstRefusal *refusal
	for _, addr := range found {
		verdict := rules.DecideAddress(to, addr)
		if verdict.Allowed() {
			allowed.addresses = append(allowed.addresses, addr.Unmap())
		} else if firstRefusal == nil {
			firstRefusal = refuseAddress(argv, to, addr, verdict)
		}
	}
	// The user's proxy picks among the addresses itself, so behind it one bad address refuses the name.
	if firstRefusal != nil && (isProxied || len(allowed.addresses) == 0) {
		return route{}, firstRefusal
	}
	return allowed, nil
}

// refuseAddress returns the refusal of a name because of an address that it resolves to.
func refuseAddress(argv []string, to policy.Destination, addr netip.Addr, verdict policy.Verdict) *refusal {
	refused := event.Objected(argv, to, verdict)
	detail := "it leads to " + addr.Unmap().String()
	if refused.Detail != "" {
		detail += ", " + refused.Detail
	}
	refused.Detail = detail
	if verdict.Objection == policy.LoopbackAddress {
		refused.Needs.Host = policy.HostAt(addr) // What the user would have to allow is the address.
	}
	return &refusal{refused}
}

// recordAttempt records a connection or a lookup that was refused, or that was allowed and failed. It returns err.
func (g *Gateway) recordAttempt(protocol string, to policy.Destination, err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok {
		g.Traffic.Refuse(protocol, refused.Refusal)
	} else {
		g.recordFailure(g.Traffic.Count(protocol, to, true), err)
	}
	return err
}

// recordFailure records why an allowed connection failed, unless the cause is that the gateway has closed.
func (g *Gateway) recordFailure(meter *event.Meter, err error) {
	if g.running.Err() == nil {
		g.Traffic.Fail(meter, withoutAddresses(err))
	}
}

// withoutAddresses strips a network error of the addresses and names in it, which the message around it gives.
// It does not look into a wrapped error, since that has been worded for people already.
func withoutAddresses(err error) error {
	switch err := err.(type) { //nolint:errorlint // Wrapped errors are left alone on purpose.
	case *net.DNSError:
		return errors.New(err.Err)
	case *net.OpError:
		return withoutAddresses(err.Err)
	default:
		return err
	}
}
