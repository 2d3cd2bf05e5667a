// Package limits keeps a command and its descendants within the limits on memory, processes, CPU time and disk
// space. It also holds the strict policy's [Tripwire].
//
// Start reading at [Meter], which polls. It compares the limits with what a sampler reports. Only the sampler differs
// by system: on Linux it reads /proc, and hands the limits to a cgroup where the user may make one; on macOS it adds
// up what the system tells of each process. The disk meter, in disk.go, is the same on both.
//
// The limits that the command sets on itself before execve, rlimits and CPU affinity, are in package rlimit.
package limits

import (
	"math"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A Breach is a limit that the command has exceeded.
type Breach struct {
	Resource policy.Resource
	// Used is the amount that was measured. It is 0 if a cgroup stopped the command.
	Used int64
	// Auto is set if the command exceeded the "auto" limit, which follows what the machine has left,
	// and not a fixed amount.
	Auto bool
}

// Report tells the sink that the breach is the reason why the command argv was ended.
func (b *Breach) Report(sink event.Sink, argv []string) {
	if b.Auto {
		sink.Exhausted(argv, b.Resource, b.Used)
	} else {
		sink.Exceeded(argv, b.Resource)
	}
}

// IsChosen reports whether a limit that takes polling was set on purpose, and not by the default policy.
// Only such a limit may slow start-up down, and only for such a limit does a failed poll end the command.
func IsChosen(view *policy.View) bool {
	for _, resource := range []policy.Resource{policy.Memory, policy.Pids, policy.CPUTime, policy.Disk} {
		if view.Limits[resource].IsChosen() {
			return true
		}
	}
	return false
}

// NeedsQuota reports whether the limit on CPUs has a fraction, which only a cgroup's CPU quota can enforce.
func NeedsQuota(view *policy.View) bool {
	return view.Limits[policy.CPUs].Amount%policy.WholeCPU != 0
}

// A ceiling is the most that the command may use of one resource at this moment.
type ceiling struct {
	resource policy.Resource
	amount   int64
	isAuto   bool
}

// unlimited is the amount of a ceiling that nothing exceeds.
const unlimited = math.MaxInt64

// fixedCeiling returns the ceiling that a limit's fixed amount sets.
func fixedCeiling(resource policy.Resource, limit policy.Limit) ceiling {
	if limit.Amount == 0 {
		return ceiling{resource: resource, amount: unlimited}
	}
	return ceiling{resource: resource, amount: limit.Amount}
}

// autoCeiling returns the ceiling of an "auto" limit while the machine has this many bytes free. The command may hold
// nine tenths of the sum of what it holds and what is free, which is nine times what is free.
func autoCeiling(resource policy.Resource, free int64) ceiling {
	// A command that holds less than this is not what fills the machine, and may be there to tidy up.
	const alwaysAllowed = 64 << 20
	const mostWithoutOverflow = 1 << 56
	return ceiling{resource: resource, amount: max(9*min(free, mostWithoutOverflow), alwaysAllowed), isAuto: true}
}

// judge returns the breach if used exceeds the ceiling, and otherwise nil.
func (c ceiling) judge(used int64) *Breach {
	if used <= c.amount {
		return nil
	}
	return &Breach{Resource: c.resource, Used: used, Auto: c.isAuto}
}
