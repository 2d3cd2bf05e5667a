package sandbox

import (
	"fmt"

	"golang.org/x/sys/unix"

	"cordon/internal/spawn"
)

// lastCapability asks the kernel, which may know more than this build does.
func lastCapability() int {
	last := unix.CAP_CHECKPOINT_RESTORE // every kernel with Landlock has it
	for unix.Prctl(unix.PR_CAPBSET_READ, uintptr(last+1), 0, 0, 0) == nil {
		last++
	}
	return last
}

// forswearPrivileges sees to it that execve grants none, not even to root.
func forswearPrivileges(last int) []spawn.Step {
	steps := make([]spawn.Step, 0, last+2)
	for capability := range last + 1 {
		steps = append(steps, spawn.Prctl(unix.PR_CAPBSET_DROP, spawn.Int(capability)))
	}
	return spawn.For("give up gaining privileges", append(steps, spawn.Prctl(unix.PR_SET_NO_NEW_PRIVS, spawn.Int(1)))...)
}

// dropCapabilities gives up those that the user namespace brought.
func dropCapabilities() []spawn.Step {
	return spawn.For("drop all capabilities", spawn.Call("capset", unix.SYS_CAPSET,
		spawn.Ref("version 3", unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}),
		spawn.Ref("none", [2]unix.CapUserData{})))
}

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
