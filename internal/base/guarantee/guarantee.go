// Package guarantee lists what cordon promises about a run, and what each promise needs from the tier, the kernel and
// the policy. A run's not_enforced list, "cordon doctor" and the table in docs/tiers.md all come from [Table].
//
// The package only describes. Nothing in it confines a command.
package guarantee

import "cordon/internal/base/policy"

// These are the versions of Landlock's ABI that added something which cordon uses.
const (
	ABIRefer       = 2 // A file can be renamed or linked into another directory.
	ABITruncation  = 3 // Truncating a file can be refused.
	ABIDevices     = 5 // An ioctl on a device can be refused.
	ABIScopes      = 6 // Signals and abstract Unix sockets can be limited to the sandbox.
	ABIUnixSockets = 9 // Connecting to a Unix socket by its path can be refused.
)

// Conditions are the facts about one run that decide which guarantees hold.
type Conditions struct {
	// Tier serves only to word a [Lack].
	Tier policy.Tier
	// HasNamespaces is set if the tier gives the command its own mount, PID and network namespaces.
	HasNamespaces bool
	// Exceptions lets a tier replace the table's [Need] for a guarantee. Its keys are the guarantees' names.
	Exceptions map[string]Need

	// LandlockABI is the version that the kernel offers, or 0 if it has no Landlock.
	LandlockABI int
	// IsRoot is set if cordon runs as root. HasCgroup is set if the run has a cgroup of its own.
	IsRoot, HasCgroup bool
	// HasListener is set if the kernel gave cordon a listener for seccomp's user notifications.
	HasListener bool
	// Watch says which system calls the policy asks cordon to observe through that listener.
	Watch policy.Watch

	// LogOff is set if the policy turns the log off.
	LogOff bool
	// NoProcessLimit is set if the policy does not limit the number of processes.
	NoProcessLimit bool
	// ProxyOnly is set if the policy allows connections, but only a program that uses the proxy can make them.
	ProxyOnly bool
	// NoSharedSession is set if the run could not open or join its session.
	NoSharedSession bool
	// CacheInMemory is set if what the command adds to a cache is lost when the run ends.
	CacheInMemory bool
	// CacheWithoutOverlay is set if no overlay could be mounted on one of the caches.
	CacheWithoutOverlay bool
	// NoServers is set on macOS if the profile opens no port for the command's own servers.
	NoServers bool
}

// A Guarantee is one promise.
type Guarantee struct {
	// Name stands for the guarantee in a run's result and in the log. Users rely on it.
	Name string
	// Promise says in words what holds.
	Promise string
	need    Need
}

// A Lack says why a guarantee does not hold, and what the user can do about that. Fix may be empty.
type Lack struct {
	Why, Fix string
	// IsNamespaces is set if namespaces are what is missing. There is then no Fix, because that depends on why the
	// machine refuses them, which "cordon doctor" finds out.
	IsNamespaces bool
}

// Lack says why the guarantee does not hold under these conditions. It returns nil if it does hold.
func (g Guarantee) Lack(c Conditions) *Lack {
	if need, differs := c.Exceptions[g.Name]; differs {
		return need(c)
	}
	return g.need(c)
}

// NotEnforced returns the names of the guarantees that do not hold, in the order of [Table].
func NotEnforced(c Conditions) (names []string) {
	for _, g := range Table() {
		if g.Lack(c) != nil {
			names = append(names, g.Name)
		}
	}
	return names
}
