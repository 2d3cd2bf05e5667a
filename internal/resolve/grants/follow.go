package grants

import (
	"slices"
	"sync"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// settleTime is longer than a tick of any file system's clock. A directory that has changed more lately than this may
// change again and keep its times.
const settleTime = 3 * time.Second

// A Follower keeps a running command's network rules in step with the stored grants. It is safe for concurrent use.
type Follower struct {
	spec *policy.Spec

	mutex   sync.Mutex
	current *policy.Network
	// inForce are the grants of the network from which current was made.
	inForce []Stored
	// versions are those of the store's directories before they were last read. It is nil if they must be read again.
	versions []hostfs.Version
}

// Follow returns a Follower for a run. It does not touch the disk.
func Follow(spec *policy.Spec) *Follower { return &Follower{spec: spec} }

// Current returns the Spec's network with the grants as they are at this moment. A grant that cannot be read is left
// out. While nothing changes it returns the same pointer, which at first is that of the Spec's own network.
// The caller must not change the result.
func (f *Follower) Current() *policy.Network {
	if !f.spec.TakesGrants {
		return &f.spec.Network
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()

	now := time.Now()
	store := Of(f.spec)
	versions, areSettled := versionsOf(store.dirs(), now)
	hasExpired := slices.ContainsFunc(f.inForce, func(g Stored) bool { return g.hasExpired(now) })
	if slices.Equal(versions, f.versions) && !hasExpired {
		return f.current
	}

	listing := store.Read()
	f.versions = nil
	if areSettled && len(listing.Damaged)+len(listing.Unlisted) == 0 {
		f.versions = versions
	}
	for _, applied := range f.spec.Grants {
		if applied.IsOnce {
			listing.Grants = append(listing.Grants, Stored{Grant: applied.Grant, Scope: ForRun})
		}
	}
	f.inForce = slices.DeleteFunc(listing.Grants, func(g Stored) bool { return !g.Key.IsNetwork() })
	if f.current == nil {
		f.current = &f.spec.Network
	}
	if next := withGrants(&f.spec.Network, f.inForce); !haveSameRules(next, f.current) {
		f.current = next
	}
	return f.current
}

func versionsOf(dirs []string, now time.Time) (versions []hostfs.Version, areSettled bool) {
	areSettled = true
	for _, dir := range dirs {
		version, _ := hostfs.VersionAt(dir) // A directory that is missing has the zero version.
		versions = append(versions, version)
		if now.Sub(time.Unix(0, version.Changed)) < settleTime {
			areSettled = false
		}
	}
	return versions, areSettled
}

// withGrants returns a copy of a network that has these grants in the place of those it had.
func withGrants(original *policy.Network, stored []Stored) *policy.Network {
	network := original.WithoutGrants()
	for _, g := range stored {
		if g.Key != policy.GrantNet {
			addPort(network, g)
		} else if rule, err := policy.ParseHostRule(g.Value, g.Origin()); err == nil {
			network.Allow = append(network.Allow, rule)
		}
	}
	return network
}

// addPort applies a grant of net.host_ports or net.publish, unless either list has the port. In both, it would lead in
// a circle.
func addPort(network *policy.Network, g Stored) {
	port, err := policy.ParsePort(g.Value)
	isSamePort := func(rule policy.PortRule) bool { return rule.Port == port }
	if err != nil || slices.ContainsFunc(slices.Concat(network.HostPorts, network.Publish), isSamePort) {
		return
	}
	rule := policy.PortRule{Port: port, Origin: g.Origin()}
	if g.Key == policy.GrantPublish {
		network.Publish = append(network.Publish, rule)
		return
	}
	network.HostPorts = append(network.HostPorts, rule)
	for _, addr := range policy.Loopbacks() {
		network.Allow = append(network.Allow, rule.HostRule(addr))
	}
}

func haveSameRules(a, b *policy.Network) bool {
	return isSameSet(a.Allow, b.Allow) && isSameSet(a.HostPorts, b.HostPorts) && isSameSet(a.Publish, b.Publish)
}

func isSameSet[Rule comparable](a, b []Rule) bool { return containsAll(a, b) && containsAll(b, a) }

func containsAll[Rule comparable](all, some []Rule) bool {
	return !slices.ContainsFunc(some, func(rule Rule) bool { return !slices.Contains(all, rule) })
}
