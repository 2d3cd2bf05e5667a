package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

const (
	// keepFor is how long a name's addresses serve, and keepFailureFor the lack of them.
	keepFor, keepFailureFor = 30 * time.Second, time.Second
	lookupTime              = 15 * time.Second
	// Behind a proxy there may be no resolver at all.
	proxiedLookupTime = time.Second
	maxLookupsKept    = 1024
)

// A route is a destination that has been allowed, and the addresses that were checked.
type route struct {
	policy.Destination
	// addresses is empty if only the user's proxy can find the name.
	addresses []netip.Addr
}

// A refusal is an error that the policy is the cause of.
type refusal struct{ event.Refusal }

func (r *refusal) Error() string {
	if r.Detail != "" {
		return "cordon refused " + r.To.String() + ": " + r.Detail
	}
	return "cordon's policy does not allow " + r.To.String()
}

// judge is the one way to a route. A name is looked up only once it is allowed.
func (g *Gateway) judge(argv []string, to policy.Destination) (route, error) {
	verdict := g.network.Decide(to)
	switch {
	case !verdict.Allowed():
		return route{}, &refusal{event.Objected(argv, to, verdict)}
	case g.network.IsHostPort(to):
		return route{to, append([]netip.Addr{to.Addr()}, slices.DeleteFunc(policy.Loopbacks(), func(a netip.Addr) bool { return a == to.Addr() })...)}, nil
	case to.Name() == "":
		return route{to, []netip.Addr{to.Addr()}}, nil
	}

	proxied := g.upstream.proxyFor(to) != nil
	found, err := g.resolved.find(g.running, to.Name(), verdict.Exact, proxied)
	if err != nil && !proxied {
		return route{}, err
	}
	way, objection := route{Destination: to}, (*refusal)(nil)
	for _, addr := range found {
		if verdict := g.network.DecideAddress(to, addr); verdict.Allowed() {
			way.addresses = append(way.addresses, addr.Unmap())
		} else if objection == nil {
			objection = &refusal{event.Objected(argv, to, verdict)}
			if objection.Detail = "it leads to " + addr.Unmap().String() + optional(", ", objection.Detail); verdict.Objection == policy.LoopbackAddress {
				objection.Needs.Host = policy.HostAt(addr)
			}
		}
	}
	// A proxy picks among the addresses itself, so there one bad one is enough.
	if objection != nil && (proxied || len(way.addresses) == 0) {
		return route{}, objection
	}
	return way, nil
}

func optional(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// record takes a connection that ends with err before it began. It returns err.
func (g *Gateway) record(protocol string, to policy.Destination, err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok {
		g.Traffic.Refuse(protocol, refused.Refusal)
	} else {
		g.fail(g.Traffic.Count(protocol, to, true), err)
	}
	return err
}

func (g *Gateway) fail(meter *event.Meter, err error) {
	if g.running.Err() == nil {
		g.Traffic.Fail(meter, plain(err))
	}
}

// plain leaves out of a network error the addresses, which the reader knows.
func plain(err error) error {
	if lookup, ok := err.(*net.DNSError); ok { //nolint:errorlint // one that is wrapped has been put in words
		return errors.New(lookup.Err)
	}
	if op, ok := err.(*net.OpError); ok { //nolint:errorlint // likewise
		return plain(op.Err)
	}
	return err
}

// lookups remembers what the host's resolver has said.
type lookups struct {
	mu    sync.Mutex
	known map[string]*lookup
}

type lookup struct {
	done      chan struct{}
	addresses []netip.Addr
	err       error
	expires   time.Time
}

func (l *lookup) isStale() bool {
	select {
	case <-l.done:
		return time.Now().After(l.expires)
	default:
		return false
	}
}

// find resolves a name. The host's search domains apply only to an exact one:
// with them, a wildcard would reach names that it does not match.
func (l *lookups) find(ctx context.Context, name string, exact, proxied bool) ([]netip.Addr, error) {
	if !exact {
		name += "."
	}
	l.mu.Lock()
	entry := l.known[name]
	isNew := entry == nil || entry.isStale()
	if isNew {
		if entry = (&lookup{done: make(chan struct{})}); l.known == nil || len(l.known) >= maxLookupsKept {
			l.known = map[string]*lookup{}
		}
		l.known[name] = entry
	}
	l.mu.Unlock()

	if isNew {
		limit, keep := lookupTime, keepFor
		if proxied {
			limit = proxiedLookupTime
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if entry.addresses, entry.err = net.DefaultResolver.LookupNetIP(ctx, "ip", name); entry.err != nil && !proxied {
			keep = keepFailureFor
		}
		entry.expires = time.Now().Add(keep)
		close(entry.done)
	}
	<-entry.done
	return entry.addresses, entry.err
}
