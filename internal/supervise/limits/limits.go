// Package limits holds a process tree to the limits of a Spec.
//
// On Linux the kernel does what it can: a cgroup where one is to be had, and always rlimits
// and the affinity. A Monitor polls for the rest. Under Seatbelt a [Tally] polls for all.
package limits

import (
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// These lie between the polls for a limit that someone chose, and for the defaults, which leave a wide margin, on a disk most of all.
const chosenPause, defaultPause, defaultDiskPause = 10 * time.Millisecond, 50 * time.Millisecond, 250 * time.Millisecond

// A Breach is a limit that was passed.
type Breach struct {
	Resource policy.Resource
	// Used is 0 if only the kernel knew.
	Used int64
	// Auto is set if it was not the fixed amount, but what the machine had left.
	Auto bool
}

// Enter puts it in a run's ledger.
func (b *Breach) Enter(account event.Sink, argv []string) {
	if b.Auto {
		account.Exhausted(argv, b.Resource, b.Used)
	} else {
		account.Exceeded(argv, b.Resource)
	}
}

// IsChosen reports whether a limit that is polled was set on purpose. Only then may it cost start-up anything.
func IsChosen(spec *policy.View) bool {
	return slices.ContainsFunc([]policy.Resource{policy.Memory, policy.Pids, policy.CPUTime, policy.Disk},
		func(r policy.Resource) bool { return spec.Limits[r].IsChosen() })
}

// autoCeiling is the most that a run may hold while the machine has this much free: nine tenths of
// both together. A run that holds little is not what fills the machine, and may be there to tidy up.
func autoCeiling(free int64) int64 {
	const little, plenty = 64 << 20, 1 << 56
	return max(9*min(free, plenty), little)
}
