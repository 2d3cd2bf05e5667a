package record

import (
	"slices"
	"strconv"
	"sync/atomic"

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
)

// grantsAtStart names the stored grants that a Spec has applied. A variable's value is never logged.
func grantsAtStart(spec *policy.Spec) (named []audit.Grant) {
	for _, g := range spec.Grants {
		named = append(named, audit.Grant{Key: g.Key, Value: g.WithoutValue().Value, Source: g.Origin.Source})
	}
	return named
}

// grantsIn names the stored grants among the rules of a network.
func grantsIn(network *policy.Network) (named []audit.Grant) {
	add := func(key policy.GrantKey, value string, origin policy.Origin) {
		// A port of the host's has rules in Allow too, which have the port's key.
		if origin.IsGrant() && origin.Key == string(key) {
			named = append(named, audit.Grant{Key: key, Value: value, Source: origin.Source})
		}
	}
	for _, rule := range network.Allow {
		add(policy.GrantNet, rule.String(), rule.Origin)
	}
	for _, rule := range network.HostPorts {
		add(policy.GrantHostPort, strconv.Itoa(int(rule.Port)), rule.Origin)
	}
	for _, rule := range network.Publish {
		add(policy.GrantPublish, strconv.Itoa(int(rule.Port)), rule.Origin)
	}
	return named
}

// Watching returns a function that gives what current gives, and records each grant that arrives by it.
// Any goroutine may call that.
func (r *Record) Watching(current func() *policy.Network) func() *policy.Network {
	var latest atomic.Pointer[policy.Network]
	latest.Store(&r.spec.Network)
	return func() *policy.Network {
		network := current()
		if latest.Swap(network) != network {
			r.noteGrants(grantsIn(network))
		}
		return network
	}
}

func (r *Record) noteGrants(inForce []audit.Grant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := slices.Concat(grantsIn(&r.spec.Network), r.laterGrants)
	for _, g := range inForce {
		if !slices.Contains(known, g) {
			r.laterGrants = append(r.laterGrants, g)
			r.enqueue(func() { r.logGrant(g) })
		}
	}
}

func (r *Record) logGrant(g audit.Grant) {
	if r.log != nil {
		_ = r.log.Granted(g) // The end entry has it even if the run's own file cannot be written.
	}
}
