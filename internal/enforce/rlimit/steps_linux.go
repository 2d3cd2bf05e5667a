package rlimit

import (
	"fmt"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// Rlimits returns the steps that bound each process, but for its open files.
func Rlimits(spec *policy.View, tier policy.Tier) ([]spawn.Step, error) {
	wanted := usualRlimits(spec)
	if pids := spec.Limits[policy.Pids].Amount; pids != 0 {
		most, err := processBackstop(pids, tier == policy.TierFull && spec.Session.Ephemeral)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, bound{"processes", unix.RLIMIT_NPROC, most})
	}
	return lower(wanted...)
}

// OpenFiles returns the steps that bound those. They must follow all that open one.
func OpenFiles(spec *policy.View) ([]spawn.Step, error) {
	if files := spec.Limits[policy.OpenFiles].Amount; files != 0 {
		return lower(bound{"open files", unix.RLIMIT_NOFILE, files})
	}
	return nil, nil
}

// lower leaves lower limits of the caller's as they are.
func lower(wanted ...bound) ([]spawn.Step, error) {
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

// processBackstop leaves room for the user's other processes, unless the run has a user namespace to itself.
func processBackstop(limit int64, alone bool) (int64, error) {
	most := backstop(limit)
	if alone {
		return most, nil
	}
	threads, err := proc.MachineThreads()
	return most + threads + othersToCome, err
}
