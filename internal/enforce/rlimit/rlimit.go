package rlimit

import (
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// largestFile counts holes and memfds too, and .NET reserves one of 2 TiB.
const largestFile = 4 << 40

type bound struct {
	name     string
	resource int
	most     int64
}

// usualRlimits are those of every tier, but for processes and open files.
func usualRlimits(spec *policy.View) []bound {
	wanted := []bound{{"core files", unix.RLIMIT_CORE, 0}}
	// A lower one would refuse sparse files, and one more line in a long log.
	if disk := spec.Limits[policy.Disk]; disk.Auto || disk.Amount != 0 {
		wanted = append(wanted, bound{"file size", unix.RLIMIT_FSIZE, max(largestFile, 2*disk.Amount)})
	}
	// The polls come first, unless cordon is stopped.
	if cpuTime := spec.Limits[policy.CPUTime].Amount; cpuTime != 0 {
		wanted = append(wanted, bound{"CPU time", unix.RLIMIT_CPU, cpuTime/int64(time.Second) + 2})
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

// Bounds returns the bounds for each process, by resource.
func Bounds(spec *policy.View) (map[int]uint64, error) {
	bounds := map[int]uint64{}
	for _, l := range usualRlimits(spec) {
		bounds[l.resource] = uint64(l.most)
	}
	if files := spec.Limits[policy.OpenFiles].Amount; files != 0 {
		bounds[unix.RLIMIT_NOFILE] = uint64(files)
	}
	pids := spec.Limits[policy.Pids].Amount
	if pids == 0 {
		return bounds, nil
	}
	others, err := proc.Table()
	bounds[unix.RLIMIT_NPROC] = uint64(backstop(pids) + int64(len(others)) + othersToCome)
	return bounds, err
}
