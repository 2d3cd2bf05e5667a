package proc

import (
	"errors"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// RusageUnit is the size in bytes of the unit of ru_maxrss in a struct rusage.
const RusageUnit = 1

// ticksPerSecond returns the rate of the clock in which the kernel counts CPU time.
var ticksPerSecond = sync.OnceValues(func() (uint64, error) { return unix.SysctlUint64("hw.tbfrequency") })

// UsageOf returns what a process uses. It fails with ESRCH for a process that has ended.
func UsageOf(pid int) (Usage, error) {
	var task struct { // struct proc_taskinfo
		_       [6]uint64
		_       [9]int32
		threads int32
		_       [2]int32
	}
	var usage struct { // struct rusage_info_v0
		_            [16]byte
		user, system uint64
		_            [5]uint64
		footprint    uint64
		_            [2]uint64
	}
	rate, rateErr := ticksPerSecond()
	taskErr := queryTask.ask(pid, unsafe.Pointer(&task), unsafe.Sizeof(task))
	usageErr := queryUsage.ask(pid, unsafe.Pointer(&usage), 0) // The flavor implies the size.
	if err := errors.Join(rateErr, taskErr, usageErr); err != nil {
		return Usage{}, err
	}
	seconds := float64(usage.user+usage.system) / float64(rate)
	return Usage{
		Memory:  int64(usage.footprint),
		Threads: int64(task.threads),
		CPU:     time.Duration(seconds * float64(time.Second)),
	}, nil
}

// FreeMemory returns how many bytes of memory programs could still get.
func FreeMemory() (int64, error) {
	size, sizeErr := unix.SysctlUint64("hw.memsize")
	percentFree, percentErr := unix.SysctlUint32("kern.memorystatus_level")
	return int64(size / 100 * uint64(percentFree)), errors.Join(sizeErr, percentErr)
}
