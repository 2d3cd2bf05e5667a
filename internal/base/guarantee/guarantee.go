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
	// HasNamespaces and Exceptions are the same for every run in a tier. Exceptions has, by name,
	// the guarantees that need something else in this tier than the table says.
	HasNamespaces bool
	Exceptions    map[string]Need

	LandlockABI       int
	IsRoot, HasCgroup bool
	// HasListener is set if the kernel gave a seccomp listener. Watch is the level that the policy asks for.
	HasListener bool
	Watch       policy.Watch

	// Unlogged is set if the log is off, and Uncounted if there is no limit on processes.
	Unlogged, Uncounted bool
	// Unsteered is set if the network is open, but only through the proxy.
	Unsteered bool
	// Apart is set if the run could not open or join its session.
	Apart bool
	// CacheInMemory is set if a cache's overlay ends with the run, and CacheBare if a cache has none.
	CacheInMemory, CacheBare bool
	// NoServers is set on macOS if the profile opens no port for the command's own servers.
	NoServers bool
}

// A Guarantee is one promise.
type Guarantee struct {
	// Name is as results list it.
	Name, Promise string
	need          Need
}

// A Lack is why a guarantee does not hold, and what would mend that.
type Lack struct{ Why, Fix string }

// Lack returns nil if the guarantee holds.
func (g Guarantee) Lack(c Conditions) *Lack {
	if need, differs := c.Exceptions[g.Name]; differs {
		return need(c)
	}
	return g.need(c)
}

// NoNamespaces is the one Lack without a Fix. That depends on the machine, and cordon doctor finds it.
var NoNamespaces = &Lack{Why: "the reduced tier has no namespaces"}

// A Need returns the first thing that is missing for a guarantee, or nil if that holds.
type Need func(Conditions) *Lack

func unless(holds bool, lack *Lack) *Lack {
	if holds {
		return nil
	}
	return lack
}

// Always is the Need of a guarantee that holds in any case.
func Always(Conditions) *Lack { return nil }

// Never returns the Need of a guarantee that cannot hold, for this reason.
func Never(why string) Need { return func(Conditions) *Lack { return &Lack{Why: why} } }

func namespaces(c Conditions) *Lack { return unless(c.HasNamespaces, NoNamespaces) }

func listener(c Conditions) *Lack {
	return unless(c.HasListener, &Lack{"there is no seccomp listener to be had", "run cordon outside of other sandboxes, and not on WSL2"})
}

func watch(level policy.Watch) Need {
	return both(func(c Conditions) *Lack {
		return unless(c.Watch >= level, &Lack{"the policy turns the watch down", `write watch = "full" under [record]`})
	}, listener)
}

func landlock(abi int, linux string) Need {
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

func both(first, second Need) Need {
	return func(c Conditions) *Lack {
		if lack := first(c); lack != nil {
			return lack
		}
		return second(c)
	}
}

func either(first, second Need) Need {
	return func(c Conditions) *Lack { return unless(first(c) == nil, second(c)) }
}

// byNamespaces is for a guarantee that needs one thing with namespaces, and another without.
func byNamespaces(with, without Need) Need {
	return func(c Conditions) *Lack {
		if c.HasNamespaces {
			return with(c)
		}
		return without(c)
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
