// Package guarantee is the one table of what a run is promised, and under which
// conditions. not_enforced, cordon doctor and docs/tiers.md all come from it.
package guarantee

import "cordon/internal/base/policy"

// The versions of Landlock's ABI that something depends on.
const (
	ABIRefer       = 2
	ABITruncation  = 3
	ABIDevices     = 5
	ABIScopes      = 6
	ABIUnixSockets = 9
)

// Conditions are what a run's guarantees depend on.
type Conditions struct {
	Tier              policy.Tier
	LandlockABI       int
	IsRoot, HasCgroup bool
	// HasListener is set if the kernel gave a seccomp listener. Watch is the level that the policy asks for.
	HasListener bool
	Watch       policy.Watch

	// These are set for what the run has had to do without.
	Unlogged, Unsteered, Uncounted, Apart, CacheInMemory, CacheBare, NoServers bool
}

// A Guarantee is one promise.
type Guarantee struct {
	// Name is as results list it.
	Name, Promise string
	// lack returns the first thing that is missing for it, or nil.
	lack func(Conditions) *Lack
}

// A Lack is why a guarantee does not hold, and what would mend that.
type Lack struct{ Why, Fix string }

// Lack returns nil if the guarantee holds.
func (g Guarantee) Lack(c Conditions) *Lack {
	if c.Tier == policy.TierSeatbelt {
		if lack, differs := underSeatbelt()[g.Name]; differs {
			return lack(c)
		}
	}
	return g.lack(c)
}

// NoNamespaces has a fix that depends on the machine.
var NoNamespaces = &Lack{Why: "the reduced tier has no namespaces"}

type need = func(Conditions) *Lack

func unless(holds bool, lack *Lack) *Lack {
	if holds {
		return nil
	}
	return lack
}

func always(Conditions) *Lack     { return nil }
func fullTier(c Conditions) *Lack { return unless(c.Tier == policy.TierFull, NoNamespaces) }

func listener(c Conditions) *Lack {
	return unless(c.HasListener, &Lack{"there is no seccomp listener to be had", "run cordon outside of other sandboxes, and not on WSL2"})
}

func watch(level policy.Watch) need {
	return both(func(c Conditions) *Lack {
		return unless(c.Watch >= level, &Lack{"the policy turns the watch down", `write watch = "full" under [record]`})
	}, listener)
}

func landlock(abi int, linux string) need {
	return func(c Conditions) *Lack {
		return unless(c.LandlockABI >= abi, &Lack{"this kernel's Landlock is too old", "install Linux " + linux + " or later"})
	}
}

func cgroup(c Conditions) *Lack {
	return unless(c.HasCgroup, &Lack{"the run has no cgroup", "set --pids"})
}

func counted(c Conditions) *Lack {
	return unless(!c.Uncounted, &Lack{"the policy has no limit on processes", "set --pids"})
}

func notRoot(c Conditions) *Lack {
	return unless(!c.IsRoot, &Lack{"you are root", "run cordon as an ordinary user"})
}

func both(first, second need) need {
	return func(c Conditions) *Lack {
		if lack := first(c); lack != nil {
			return lack
		}
		return second(c)
	}
}

func either(first, second need) need {
	return func(c Conditions) *Lack { return unless(first(c) == nil, second(c)) }
}

// byTier has a need for each.
func byTier(full, reduced need) need {
	return func(c Conditions) *Lack {
		if c.Tier == policy.TierFull {
			return full(c)
		}
		return reduced(c)
	}
}

// NotEnforced names the guarantees that do not hold.
func NotEnforced(c Conditions) (names []string) {
	for _, g := range Table() {
		if g.Lack(c) != nil {
			names = append(names, g.Name)
		}
	}
	return names
}
