package loader

import (
	"fmt"
	"slices"

	"cordon/internal/base/policy"
)

// setNetwork applies [[credential]], and completes what [config.Merge] has made of [net].
func (r *resolver) setNetwork(layers []*layer) error {
	n := &r.spec.Network
	for _, l := range layers {
		if l.NarrowsOnly {
			if err := r.hideSources(l); err != nil {
				return err
			}
			continue
		}
		for _, c := range l.Credentials {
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
	r.setGateway()
	return nil
}
