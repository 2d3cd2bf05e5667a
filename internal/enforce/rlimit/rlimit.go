// Package rlimit has the limits that the kernel itself keeps on each of a command's processes: rlimits, and on Linux
// the CPU affinity. They hold even while cordon is stopped. The limits on a whole tree of processes are the
// supervisor's job, in internal/supervise/limits.
package rlimit

import (
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// A Bound is the highest value that one rlimit may have.
type Bound struct {
	// Name is for messages.
	Name     string
	Resource int
	Most     int64
}

// Bounds returns the rlimits of a command, except that on open files. The kernel counts all of a user's processes
// against RLIMIT_NPROC, so countOthers must return how many there may be outside the run. It is nil if the run has a
// user namespace to itself, where the count starts at zero.
func Bounds(spec *policy.Spec, countOthers func() (int64, error)) ([]Bound, error) {
	bounds := []Bound{{"core files", unix.RLIMIT_CORE, 0}}

	// RLIMIT_FSIZE counts the holes in sparse files and memfds too, and .NET reserves a memfd of 2 TiB.
	// So it only stops absurd sizes, and the supervisor measures what the disk really holds.
	const largestFile = 4 << 40
	if disk := spec.Limits[policy.Disk]; disk.Auto || disk.Amount != 0 {
		bounds = append(bounds, Bound{"file size", unix.RLIMIT_FSIZE, max(largestFile, 2*disk.Amount)})
	}

	// The margin lets the supervisor notice first, and report the limit by name.
	const marginInSeconds = 2
	if cpuTime := spec.Limits[policy.CPUTime].Amount; cpuTime != 0 {
		bounds = append(bounds, Bound{"CPU time", unix.RLIMIT_CPU, cpuTime/int64(time.Second) + marginInSeconds})
	}

	pids := spec.Limits[policy.Pids].Amount
	if pids == 0 {
		return bounds, nil
	}
	most := Backstop(pids)
	if countOthers != nil {
		const roomForOthersToGrow = 1024
		others, err := countOthers()
		if err != nil {
			return nil, err
		}
		most += others + roomForOthersToGrow
	}
	return append(bounds, Bound{"processes", unix.RLIMIT_NPROC, most}), nil
}

// OpenFiles returns the rlimit on open files, if there is one.
// It is separate because it can be applied only after the set-up has opened its last file.
func OpenFiles(spec *policy.Spec) []Bound {
	if files := spec.Limits[policy.OpenFiles].Amount; files != 0 {
		return []Bound{{"open files", unix.RLIMIT_NOFILE, files}}
	}
	return nil
}

// Backstop returns the number of processes at which fork fails, in case a fork bomb outruns the supervisor's polling.
// It lies a little above the limit, so that the supervisor can see that the limit was passed.
func Backstop(limit int64) int64 {
	const initAndOneMore = 2
	return limit + limit/8 + initAndOneMore
}
