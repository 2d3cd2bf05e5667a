package rlimit

import (
	"fmt"
	"math/bits"
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// Affinity returns the steps that keep the command to whole CPUs, or none if it may have all that the caller has.
// A cgroup's CPU quota alone would not do, because programs start a thread for each CPU that they see.
func Affinity(spec *policy.Spec) ([]spawn.Step, error) {
	count := int((spec.Limits[policy.CPUs].Amount + policy.WholeCPU - 1) / policy.WholeCPU)
	if count == 0 {
		return nil, nil
	}
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, fmt.Errorf("cannot read which CPUs are allowed: %w", err)
	}
	var cpus []int
	for cpu := range len(allowed) * bits.UintSize {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	if count >= len(cpus) {
		return nil, nil
	}
	// The CPUs are picked at random, so that runs side by side do not all crowd onto the first ones.
	picks := rand.Perm(len(cpus))[:count]
	for i, pick := range picks {
		picks[i] = cpus[pick]
		chosen.Set(cpus[pick])
	}
	return spawn.For("limit the CPUs", spawn.Call("sched_setaffinity", unix.SYS_SCHED_SETAFFINITY,
		spawn.Int(0), spawn.Int(len(chosen)*bits.UintSize/8), spawn.Ref(fmt.Sprint("CPUs ", picks), chosen))), nil
}
