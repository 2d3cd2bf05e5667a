// Package limits holds a process tree to the limits of a Spec.
//
// On Linux the kernel does what it can: a cgroup where one is to be had, and always rlimits
// and the affinity. A Monitor polls for the rest. Under Seatbelt a [Tally] polls for all.
package limits

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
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
func (b *Breach) Enter(account *ledger.Ledger, argv []string) {
	if b.Auto {
		account.Exhausted(argv, b.Resource, b.Used)
	} else {
		account.Exceeded(argv, b.Resource)
	}
}

// IsChosen reports whether a limit that is polled was set on purpose. Only then may it cost start-up anything.
func IsChosen(spec *policy.Spec) bool {
	return slices.ContainsFunc([]policy.Resource{policy.Memory, policy.Pids, policy.CPUTime, policy.Disk},
		func(r policy.Resource) bool { return spec.Limits[r].IsChosen() })
}

// autoCeiling is the most that a run may hold while the machine has this much free: nine tenths of
// both together. A run that holds little is not what fills the machine, and may be there to tidy up.
func autoCeiling(free int64) int64 {
	const little, plenty = 64 << 20, 1 << 56
	return max(9*min(free, plenty), little)
}

// largestFile counts holes and memfds too, and .NET reserves one of 2 TiB.
const largestFile = 4 << 40

type rlimit struct {
	name     string
	resource int
	most     int64
}

// usualRlimits are those of every tier, but for processes and open files.
func usualRlimits(spec *policy.Spec) []rlimit {
	wanted := []rlimit{{"core files", unix.RLIMIT_CORE, 0}}
	// A lower one would refuse sparse files, and one more line in a long log.
	if disk := spec.Limits[policy.Disk]; disk.Auto || disk.Amount != 0 {
		wanted = append(wanted, rlimit{"file size", unix.RLIMIT_FSIZE, max(largestFile, 2*disk.Amount)})
	}
	// The polls come first, unless cordon is stopped.
	if cpuTime := spec.Limits[policy.CPUTime].Amount; cpuTime != 0 {
		wanted = append(wanted, rlimit{"CPU time", unix.RLIMIT_CPU, cpuTime/int64(time.Second) + 2})
	}
	return wanted
}

// backstop is where fork fails, should a storm outrun the polls. It lies above the limit, so that they see that passed.
func backstop(limit int64) int64 {
	const initAndOneMore = 2
	return limit + limit/8 + initAndOneMore
}

// othersToCome is the room for the user's other processes, where the kernel counts those too.
const othersToCome = 1024
