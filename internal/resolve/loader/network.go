package loader

import (
	"fmt"
	"slices"

	"cordon/internal/base/policy"
)

// The flags that are twins of [net].
const flagNet, flagHostPort, flagPublish = "--net", "--host-port", "--publish"

// checkNetworkEntry finds the mistakes in one value under [net].
func checkNetworkEntry(key string, e entry) error {
	if key == keyAllow || key == keyDeny {
		_, err := policy.ParseHostRule(e.value, e.origin)
		return err
	}
	if _, err := policy.ParsePort(e.value); err != nil {
		return policy.Mistake(e.origin, err.Error(), "write one number, such as 5432: the port is the same on both sides, and on loopback only")
	}
	return nil
}

// setNetwork applies [net] and [[credential]]. Of a file that only narrows, net.deny remains.
func (r *resolver) setNetwork(layers []*layer) error {
	n := &r.spec.Network
	hostsOf := func(l *layer, key string) (rules []policy.HostRule) {
		for _, e := range l.entries[key] {
			rule, _ := policy.ParseHostRule(e.value, e.origin) // checked when it was read
			rules = append(rules, rule)
		}
		return rules
	}
	addPorts := func(rules []policy.PortRule, entries []entry) []policy.PortRule {
		for _, e := range entries {
			port, _ := policy.ParsePort(e.value) // likewise
			rules = append(slices.DeleteFunc(rules, func(p policy.PortRule) bool { return p.Port == port }), policy.PortRule{Port: port, Origin: e.origin})
		}
		return rules
	}
	for _, l := range layers {
		n.Deny = append(n.Deny, hostsOf(l, keyDeny)...)
		if l.narrowsOnly {
			for _, e := range slices.Concat(l.entries[keyAllow], l.entries[keyHostPorts], l.entries[keyPublish], l.entries[keyCredential]) {
				l.ignore(e)
			}
			if err := r.hideSources(l); err != nil {
				return err
			}
			continue
		}
		n.Allow = append(n.Allow, hostsOf(l, keyAllow)...)
		n.HostPorts, n.Publish = addPorts(n.HostPorts, l.entries[keyHostPorts]), addPorts(n.Publish, l.entries[keyPublish])
		for _, c := range l.credentials {
			if err := r.addCredential(c, l); err != nil {
				return err
			}
		}
	}
	for _, p := range n.HostPorts {
		if slices.ContainsFunc(n.Publish, func(other policy.PortRule) bool { return other.Port == p.Port }) {
			return policy.Mistake(p.Origin, fmt.Sprintf("port %d is both the host's and published, which would lead in a circle", p.Port), "keep one of the two")
		}
		for _, addr := range policy.Loopbacks() {
			n.Allow = append(n.Allow, p.HostRule(addr))
		}
	}
	return r.setGateway()
}
