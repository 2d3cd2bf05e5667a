package guarantee

import (
	"cmp"

	"cordon/internal/base/policy"
)

// A Need returns the first thing that is missing for a guarantee, or nil if nothing is.
type Need func(Conditions) *Lack

// Always is the Need of a guarantee that holds in any case.
func Always(Conditions) *Lack { return nil }

// Never returns the Need of a guarantee that cannot hold, for this reason.
func Never(why string) Need { return func(Conditions) *Lack { return &Lack{Why: why} } }

// both needs two things.
func both(first, second Need) Need {
	return func(c Conditions) *Lack { return cmp.Or(first(c), second(c)) }
}

// either needs one of two things. If both are missing, it reports the second.
func either(first, second Need) Need {
	return func(c Conditions) *Lack {
		if first(c) == nil {
			return nil
		}
		return second(c)
	}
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

func lackIf(isMissing bool, why, fix string) *Lack {
	if isMissing {
		return &Lack{Why: why, Fix: fix}
	}
	return nil
}

func namespaces(c Conditions) *Lack {
	if !c.HasNamespaces {
		return &Lack{Why: "the " + string(c.Tier) + " tier has no namespaces", IsNamespaces: true}
	}
	return nil
}

func listener(c Conditions) *Lack {
	return lackIf(!c.HasListener, "there is no seccomp listener to be had",
		"run cordon outside of other sandboxes, and not on WSL2")
}

// watch needs a policy that asks for at least this level, and a seccomp listener to observe the command with.
func watch(level policy.Watch) Need {
	isAskedFor := func(c Conditions) *Lack {
		return lackIf(c.Watch < level, "the policy turns the watch down", `write watch = "full" under [record]`)
	}
	return both(isAskedFor, listener)
}

// landlock needs a version of Landlock's ABI. linux is the first version of Linux that has it.
func landlock(abi int, linux string) Need {
	return func(c Conditions) *Lack {
		return lackIf(c.LandlockABI < abi, "this kernel's Landlock is too old", "install Linux "+linux+" or later")
	}
}

func cgroup(c Conditions) *Lack { return lackIf(!c.HasCgroup, "the run has no cgroup", "set --pids") }

func processLimit(c Conditions) *Lack {
	return lackIf(c.NoProcessLimit, "the policy has no limit on processes", "set --pids")
}

func notRoot(c Conditions) *Lack {
	return lackIf(c.IsRoot, "you are root", "run cordon as an ordinary user")
}

// directConnections needs the supervisor to see each connect call, and to take over its socket with pidfd_getfd.
func directConnections(c Conditions) *Lack {
	if !c.ProxyOnly {
		return nil
	}
	if lack := watch(policy.WatchLight)(c); lack != nil {
		return lack
	}
	return &Lack{Why: "pidfd_getfd is refused", Fix: "allow it in the container's seccomp profile"}
}

func sharedSession(c Conditions) *Lack {
	return lackIf(c.NoSharedSession, "the session cannot be opened or joined", "cordon session rm")
}

func cacheOverlays(c Conditions) *Lack {
	return lackIf(c.CacheWithoutOverlay, "no overlay can be mounted", "keep the caches on a local filesystem")
}

func cacheOnDisk(c Conditions) *Lack {
	return lackIf(c.CacheInMemory, "the session's disk cannot hold an overlay's layer", "move it with XDG_STATE_HOME")
}

func logOn(c Conditions) *Lack {
	return lackIf(c.LogOff, "the policy turns the log off", "remove log = false under [record]")
}
