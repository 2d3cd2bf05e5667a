package run

import (
	"errors"
	"fmt"
	"time"

	"cordon/internal/base/held"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/limits"
)

// openMeter notes the state of the machine, and puts init in a cgroup if a limit calls for one.
func (r *run) openMeter() (err error) {
	metering := r.sandbox.Metering()
	r.meter, err = limits.NewMeter(r.view, limits.Target{HasTmpfs: metering.HasTmpfs, List: metering.List})
	if err != nil {
		return err
	}
	// The default limits do without a cgroup, as making one would slow every start.
	if !limits.IsChosen(r.view) && !limits.NeedsQuota(r.view) && !r.view.Tripwires {
		return nil
	}
	init, err := r.sandbox.InitPID()
	if err != nil {
		return err
	}
	return r.meter.Admit(init)
}

// startMeter begins to poll what the command uses.
func (r *run) startMeter() error {
	init, err := r.sandbox.InitPID()
	if err != nil {
		return err
	}
	// What the command writes to its private directories lands in these.
	var dirs []string
	if r.session.Session != nil {
		dirs = append(dirs, r.session.Folder())
	}
	if r.review != nil {
		dirs = append(dirs, r.review.Layer())
	}
	if r.view.HoldsChanges {
		dirs = append(dirs, held.Of(r.spec).Folder())
	}
	r.meter.Start(init, dirs)
	r.meter.Poll(func() { r.supervisor.halt(nil) })
	return nil
}

// closeMeter adds what the meter has seen to the result. It must be called only after init has been reaped.
func (r *run) closeMeter() error {
	result := &r.result
	// What wait4 reports leaves out the processes that were killed along with init, and those that nobody waited for.
	memory, cpu := r.meter.Peak()
	if r.breach != nil && r.breach.Resource == policy.Memory {
		memory = max(memory, r.breach.Used)
	}
	if r.breach != nil && r.breach.Resource == policy.CPUTime {
		cpu = max(cpu, time.Duration(r.breach.Used))
	}
	result.MaxMemory, result.CPU = max(result.MaxMemory, memory), max(result.CPU, cpu)

	if result.Tier != "" && limits.NeedsQuota(r.view) && !r.meter.HasQuota() {
		cpus := r.view.Limits[policy.CPUs]
		result.Notes = append(result.Notes, fmt.Sprintf(
			"%s CPUs were rounded up (%v): a fraction takes a delegated cgroup with the cpu controller",
			policy.CPUs.Format(cpus.Amount), cpus.Origin))
	}
	err := r.meter.Close()
	if r.meterErr != nil && limits.IsChosen(r.view) {
		return errors.Join(fmt.Errorf("the command was ended, as its limits could not be kept: %w", r.meterErr), err)
	}
	if r.meterErr != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("the default limits were not kept throughout: %v", r.meterErr))
	}
	return err
}
