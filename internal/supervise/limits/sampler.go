package limits

import (
	"context"
	"time"
)

// A sampler measures the command's processes. Each system has its own, which newSampler returns.
// sampleUsage and sampleWrites are called from two goroutines at the same time.
type sampler interface {
	// admit checks that the descendants of init can be measured, and moves init into a cgroup if it can.
	admit(init int) (kernelLimits, error)
	// start names the process whose descendants are measured.
	start(init int)
	// kernelBreach returns the limit that the command has reached in its cgroup, if it has one.
	kernelBreach() (*Breach, error)
	sampleUsage() (usageSample, error)
	sampleWrites() (writeSample, error)
	// peak returns the memory of the largest process, and the CPU time of all, as far as the samples saw them.
	peak() (memory int64, cpu time.Duration)
	close() error
}

// kernelLimits says which limits the kernel enforces, so that they need no polling.
type kernelLimits struct {
	// hasCgroup covers the fixed amounts of memory, processes and CPU time.
	hasCgroup bool
	// hasQuota covers a fraction of a CPU.
	hasQuota bool
}

// A usageSample tells what the command's processes use at about one moment.
//
// An exact figure can be costly. So a method that takes a ceiling only promises a result on the right side of it.
type usageSample interface {
	threads(ceiling int64) (int64, error)
	cpuTime() (time.Duration, error)
	memory(ctx context.Context, ceiling int64) (int64, error)
	// machineMemory returns how much memory the machine has free, and a cheap upper bound on what the command holds.
	machineMemory() (free, heldAtMost int64, err error)
}

// A writeSample is what the command's processes reveal about their writing, beyond the files that a scan finds.
// It is the zero value on a system that reveals nothing.
type writeSample struct {
	// written is the kernel's count of the bytes that the processes have written. It is valid if hasCount is set.
	written  int64
	hasCount bool
	// inTmpfs is the size of the files in the command's own tmpfs.
	inTmpfs int64
	// addUnlinked adds to a scan the removed files that are still open, on the devices that are wanted. It may be nil.
	addUnlinked func(files *scan, isWanted func(device uint64) bool)
}
