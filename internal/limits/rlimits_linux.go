// Package limits holds a process tree to the limits of a Spec.
//
// The kernel does what it can: a cgroup where one is to be had, and always
// [Rlimits] and the [Affinity]. A [Monitor] polls for the rest.
package limits

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
	"cordon/internal/spawn"
)

// largestFile counts holes and memfds too, and .NET reserves one of 2 TiB.
const largestFile = 4 << 40

type rlimit struct {
	name     string
	resource int
	most     int64
}

// Rlimits returns the steps that bound each process, but for its open files.
func Rlimits(spec *policy.Spec, tier policy.Tier) ([]spawn.Step, error) {
	wanted := []rlimit{{"core files", unix.RLIMIT_CORE, 0}}
	// A lower one would refuse sparse files, and one more line in a long log.
	if disk := spec.Limits[policy.Disk]; disk.Auto || disk.Amount != 0 {
		wanted = append(wanted, rlimit{"file size", unix.RLIMIT_FSIZE, max(largestFile, 2*disk.Amount)})
	}
	if pids := spec.Limits[policy.Pids].Amount; pids != 0 {
		most, err := processBackstop(pids, tier == policy.TierFull && spec.Session.Ephemeral)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, rlimit{"processes", unix.RLIMIT_NPROC, most})
	}
	// The monitor comes first, unless cordon is stopped.
	if cpuTime := spec.Limits[policy.CPUTime].Amount; cpuTime != 0 {
		wanted = append(wanted, rlimit{"CPU time", unix.RLIMIT_CPU, cpuTime/int64(time.Second) + 2})
	}
	return lower(wanted...)
}

// OpenFiles returns the steps that bound those. They must follow all that open one.
func OpenFiles(spec *policy.Spec) ([]spawn.Step, error) {
	if files := spec.Limits[policy.OpenFiles].Amount; files != 0 {
		return lower(rlimit{"open files", unix.RLIMIT_NOFILE, files})
	}
	return nil, nil
}

// lower leaves lower limits of the caller's as they are.
func lower(wanted ...rlimit) ([]spawn.Step, error) {
	var steps []spawn.Step
	for _, l := range wanted {
		var current unix.Rlimit
		if err := unix.Getrlimit(l.resource, &current); err != nil {
			return nil, fmt.Errorf("cannot read the limit on %s: %w", l.name, err)
		}
		soft, hard := int(min(current.Cur, uint64(l.most))), int(min(current.Max, uint64(l.most)))
		steps = append(steps, spawn.For("limit "+l.name, spawn.Call("prlimit64", unix.SYS_PRLIMIT64,
			spawn.Int(0), spawn.Int(l.resource), spawn.Words(spawn.Int(soft), spawn.Int(hard))))...)
	}
	return steps, nil
}

// processBackstop is where fork fails, should a storm outrun the monitor. It lies above
// the limit, so that the monitor sees that passed. The kernel counts all of the user's
// processes in a user namespace, so unless the run has one to itself the others need room.
func processBackstop(limit int64, alone bool) (int64, error) {
	const initAndOneMore, othersToCome = 2, 1024
	most := limit + limit/8 + initAndOneMore
	if alone {
		return most, nil
	}
	now, err := readMachine()
	return most + now.threads + othersToCome, err
}
