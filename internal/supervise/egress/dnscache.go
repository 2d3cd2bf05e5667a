package egress

import (
	"context"
	"net/netip"
	"sync"
	"time"
)

const (
	// addressTTL is how long a name's addresses are kept, and failureTTL how long a failed lookup is.
	addressTTL = 30 * time.Second
	failureTTL = time.Second

	lookupTimeout = 15 * time.Second
	// proxiedLookupTimeout is short, because a machine behind a proxy may have no resolver at all.
	proxiedLookupTimeout = time.Second

	maxCachedNames = 1024
)

// A dnsCache remembers the answers of the host's resolver. Concurrent lookups of one name share one query.
type dnsCache struct {
	// resolve is [net.Resolver.LookupNetIP], except in tests.
	resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)

	mu      sync.Mutex
	entries map[string]*dnsEntry
}

// A dnsEntry is the answer for one name. Its other fields may be read once done is closed.
type dnsEntry struct {
	done      chan struct{}
	addresses []netip.Addr
	err       error
	expires   time.Time
}

func (e *dnsEntry) hasExpired() bool {
	select {
	case <-e.done:
		return time.Now().After(e.expires)
	default:
		return false
	}
}

// find resolves a name. The host's search domains apply only to a name that a rule gives exactly: with them,
// a wildcard would reach names that it does not match.
func (c *dnsCache) find(ctx context.Context, name string, isExact, isProxied bool) ([]netip.Addr, error) {
	if !isExact {
		name += "."
	}
	entry, isNew := c.entryFor(name)
	if isNew {
		c.fill(ctx, entry, name, isProxied)
	}
	<-entry.done
	return entry.addresses, entry.err
}

// entryFor returns a name's entry. If that is new, the caller must fill it.
func (c *dnsCache) entryFor(name string) (entry *dnsEntry, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.entries[name]; known != nil && !known.hasExpired() {
		return known, false
	}
	if c.entries == nil || len(c.entries) >= maxCachedNames {
		c.entries = map[string]*dnsEntry{}
	}
	entry = &dnsEntry{done: make(chan struct{})}
	c.entries[name] = entry
	return entry, true
}

func (c *dnsCache) fill(ctx context.Context, entry *dnsEntry, name string, isProxied bool) {
	defer close(entry.done)
	timeout := lookupTimeout
	if isProxied {
		timeout = proxiedLookupTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	entry.addresses, entry.err = c.resolve(ctx, "ip", name)

	// Behind a proxy a failure is normal and is kept as long as an answer, or each connection would wait for it.
	ttl := addressTTL
	if entry.err != nil && !isProxied {
		ttl = failureTTL
	}
	entry.expires = time.Now().Add(ttl)
}
