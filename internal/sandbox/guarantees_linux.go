package sandbox

import "cordon/internal/policy"

const tierFull = "full"

// The versions of Landlock's ABI that a guarantee depends on.
const (
	abiScopes      = 6
	abiUnixSockets = 9
)

// conditions are what a run's guarantees depend on.
type conditions struct {
	uid, landlockABI  int
	watch             policy.Watch
	logged, ephemeral bool
	session           *membership
	steered           bool
}

// guarantees lists what a run may lack, under the names that results use.
// docs/threat-model.md describes each.
var guarantees = []struct {
	name  string
	holds func(conditions) bool
}{
	{"sockets_in_granted_folders", func(c conditions) bool { return c.landlockABI >= abiUnixSockets }},
	{"signals_through_terminal", func(c conditions) bool { return c.landlockABI >= abiScopes }},
	{"process_limit", func(c conditions) bool { return c.uid != 0 }},
	{"root_only_files", func(c conditions) bool { return c.uid != 0 }},
	{"watch", func(c conditions) bool { return c.watch >= policy.WatchLight }},
	{"watch_programs", func(c conditions) bool { return c.watch >= policy.WatchLight }},
	{"watch_connections", func(c conditions) bool { return c.watch >= policy.WatchLight }},
	{"watch_files", func(c conditions) bool { return c.watch >= policy.WatchFull }},
	{"watch_system_calls", func(c conditions) bool { return c.watch >= policy.WatchFull }},
	{"new_protected_paths", func(c conditions) bool { return c.watch >= policy.WatchFull }},
	{"net_steering", func(c conditions) bool { return c.steered }},
	{"log", func(c conditions) bool { return c.logged }},
	{"session", func(c conditions) bool { return c.ephemeral || c.session.Session != nil && !c.session.apart }},
	{"cache_kept", func(c conditions) bool { return c.ephemeral || len(c.session.caches.inMemory) == 0 }},
	{"cache_overlay", func(c conditions) bool { return len(c.session.caches.bare) == 0 }},
}

func (c conditions) notEnforced() []string {
	var missing []string
	for _, g := range guarantees {
		if !g.holds(c) {
			missing = append(missing, g.name)
		}
	}
	return missing
}
