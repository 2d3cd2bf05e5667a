package sandbox

import (
	"fmt"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
	"cordon/internal/spawn"
)

// A limiter holds one run to its limits.
type limiter struct {
	rlimits []limit
	// passed is signalled when the run must be killed for passing one.
	passed chan struct{}
}

// newLimiter changes nothing on the machine, as explain calls it too.
func newLimiter(_ *policy.Spec, _ policy.Tier) (*limiter, error) {
	rlimits, err := lowerLimits()
	return &limiter{rlimits: rlimits, passed: make(chan struct{}, 1)}, err
}

// prepare makes what the steps need. It comes after pid 1's fork.
func (l *limiter) prepare() error { return nil }

// steps are for the command, before Landlock and seccomp.
func (l *limiter) steps() []spawn.Step { return setLimits(l.rlimits) }

// pinsCPUs reports whether the filter must keep the command from changing its affinity.
func (l *limiter) pinsCPUs() bool { return false }

// hearRefusals comes before the command starts.
func (l *limiter) hearRefusals(*ledger.Ledger, *ledger.Traffic) {}

// start begins to account for the descendants of init, once the command is under way.
// folders are the host's folders that hold what it writes outside the workspace.
func (l *limiter) start(_ *spawn.Tree, _ []string) {}

// report comes once the last process is gone, and before the ledger's summary.
func (l *limiter) report(_ *Result, _ *ledger.Ledger, _ []string) {}

// close comes last, once pid 1 has been reaped, and also after a failure.
func (l *limiter) close(_ *Result) error { return nil }

// A limit is one resource limit of each process.
type limit struct {
	name     string
	resource int
	unix.Rlimit
}

// lowerLimits returns the limits that stop a runaway. Lower ones of the caller's stay.
func lowerLimits() ([]limit, error) {
	limits := []limit{
		{"core files", unix.RLIMIT_CORE, unix.Rlimit{}},
		{"file size", unix.RLIMIT_FSIZE, unix.Rlimit{Max: 64 << 30}},
		{"processes", unix.RLIMIT_NPROC, unix.Rlimit{Max: 8192}}, // threads count too
	}
	for i := range limits {
		l := &limits[i]
		var current unix.Rlimit
		if err := unix.Getrlimit(l.resource, &current); err != nil {
			return nil, fmt.Errorf("cannot read the limit on %s: %w", l.name, err)
		}
		l.Cur, l.Max = min(current.Cur, l.Max), min(current.Max, l.Max)
	}
	return limits, nil
}

func setLimits(limits []limit) []spawn.Step {
	var steps []spawn.Step
	for _, l := range limits {
		steps = append(steps, spawn.For("limit "+l.name, spawn.Call("prlimit64", unix.SYS_PRLIMIT64,
			spawn.Int(0), spawn.Int(l.resource), spawn.Words(spawn.Int(int(l.Cur)), spawn.Int(int(l.Max)))))...)
	}
	return steps
}
