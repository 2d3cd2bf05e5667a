package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/rlimit"
	"cordon/internal/enforce/spawn"
	"cordon/internal/explain/recorder"
	"cordon/internal/supervise/limits"
)

// A limiter holds one run to its limits.
type limiter struct {
	spec        *policy.View
	tier        policy.Tier
	early, late []spawn.Step
	monitor     *limits.Monitor
	tripwire    *limits.Tripwire // nil unless the policy has them
	// halt has the run killed. It is set before the command starts.
	halt func(error)

	// breach and pollErr are set by report.
	breach  *limits.Breach
	pollErr error
}

// newLimiter changes nothing on the machine, as explain calls it too.
func newLimiter(spec *policy.View, tier policy.Tier) (*limiter, error) {
	rlimits, rlimitsErr := rlimit.Rlimits(spec, tier)
	affinity, affinityErr := rlimit.Affinity(spec)
	openFiles, openFilesErr := rlimit.OpenFiles(spec)
	l := &limiter{spec: spec, tier: tier, early: slices.Concat(affinity, rlimits), late: openFiles}
	return l, cmp.Or(rlimitsErr, affinityErr, openFilesErr)
}

// prepare makes what the steps need. It comes after pid 1's fork.
func (l *limiter) prepare() (err error) {
	l.monitor, err = limits.NewMonitor(l.spec, l.tier)
	return err
}

// admit comes before pid 1 forks the command. With only the defaults it does not wait for pid 1.
func (l *limiter) admit(tree *spawn.Tree) error {
	if !limits.IsChosen(l.spec) && !limits.NeedsQuota(l.spec) && !l.spec.Tripwires {
		return nil
	}
	init, err := tree.AwaitInit()
	if err != nil {
		return err
	}
	if l.spec.Tripwires {
		l.tripwire = limits.NewTripwire(init, l.end)
	}
	return l.monitor.Admit(init)
}

// steps are for the command, before Landlock and seccomp.
func (l *limiter) steps() []spawn.Step { return l.early }

// lastSteps come once the set-up needs no new descriptor.
func (l *limiter) lastSteps() []spawn.Step { return l.late }

// pinsCPUs reports whether the filter must keep the command from changing its affinity.
// It could widen even the caller's own.
func (l *limiter) pinsCPUs() bool { return l.spec.Limits[policy.CPUs].Amount != 0 }

// hearRefusals comes before the command starts.
func (l *limiter) hearRefusals(account *recorder.Recorder, traffic *event.Traffic) {
	if l.tripwire != nil {
		account.Alert(l.tripwire)
		traffic.Alert(l.tripwire)
	}
}

// start begins to account for the descendants of init, once the command is under way.
// folders are the host's folders that hold what it writes outside the workspace.
func (l *limiter) start(tree *spawn.Tree, folders []string) {
	l.monitor.Start(tree.Init(), folders)
}

// poll begins to enforce them.
func (l *limiter) poll() { l.monitor.Poll(l.end) }

func (l *limiter) end() { l.halt(nil) }

// report comes once the last process is gone, and before the ledger's summary.
func (l *limiter) report(result *Result, account *recorder.Recorder, argv []string) {
	var name string
	switch l.breach, l.pollErr = l.monitor.Finish(); {
	case l.tripwire != nil && l.tripwire.Deed() != "":
		name = event.Tripwire
		account.Tripped(argv, l.tripwire.Deed())
	case l.breach != nil:
		name = string(l.breach.Resource)
		l.breach.Enter(account, argv)
	}
	result.setLimit(name)
}

// holdsCPUShare reports whether the limit on CPUs held as written, and was not rounded up.
func (l *limiter) holdsCPUShare() bool { return !limits.NeedsQuota(l.spec) || l.monitor.HasQuota() }

// polledThroughout reports, after report, whether every poll could read what it needed.
func (l *limiter) polledThroughout() bool { return l.pollErr == nil }

// close comes last, once pid 1 has been reaped, and also after a failure.
func (l *limiter) close(result *Result) error {
	if l.monitor == nil {
		return nil
	}
	// The kernel's figures leave out the processes that were killed with pid 1.
	if l.breach != nil && l.breach.Resource == policy.Memory {
		result.MaxMemory = max(result.MaxMemory, l.breach.Used)
	} else if l.breach != nil && l.breach.Resource == policy.CPUTime {
		result.CPU = max(result.CPU, time.Duration(l.breach.Used))
	}
	if !l.holdsCPUShare() && result.Tier != "" {
		cpus := l.spec.Limits[policy.CPUs]
		result.Notes = append(result.Notes, fmt.Sprintf("%s CPUs were rounded up (%v): a fraction takes a delegated cgroup with the cpu controller",
			policy.CPUs.Format(cpus.Amount), cpus.Origin))
	}
	switch err := l.monitor.Close(); {
	case l.polledThroughout():
		return err
	case limits.IsChosen(l.spec):
		return errors.Join(fmt.Errorf("the command was ended, as its limits could not be kept: %w", l.pollErr), err)
	default:
		result.Notes = append(result.Notes, fmt.Sprintf("the default limits were not kept throughout: %v", l.pollErr))
		return err
	}
}
