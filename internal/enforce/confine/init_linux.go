package confine

import (
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// This file has the steps with which init protects itself and gives up privileges. The command inherits the latter.

// initName is init's process name. Under cordon's own name, "pkill cordon" would signal init too,
// and init would take that for a signal to the whole process group.
const initName = "sandbox-init"

// ConcealInit keeps the command from reading init's memory, which is a copy of the supervisor's.
func ConcealInit() []spawn.Step {
	return spawn.For("conceal pid 1",
		spawn.Prctl(unix.PR_SET_DUMPABLE, spawn.Int(0)),
		spawn.Prctl(unix.PR_SET_NAME, spawn.String(initName)))
}

// IsInside reports whether this process is confined by a cordon, which is so if init is among its ancestors.
func IsInside() bool {
	for pid := os.Getppid(); pid > 0; pid = proc.Parent(pid) {
		if proc.Name(pid) == initName {
			return true
		}
	}
	return false
}

const forbidPrivileges = "give up gaining privileges"

// NoNewPrivileges keeps execve from granting privileges, as it would for a setuid program.
func NoNewPrivileges() []spawn.Step {
	return spawn.For(forbidPrivileges, spawn.Prctl(unix.PR_SET_NO_NEW_PRIVS, spawn.Int(1)))
}

// EmptyBoundingSet keeps execve from giving capabilities to root. The steps need CAP_SETPCAP.
func EmptyBoundingSet() []spawn.Step {
	// The running kernel may know more capabilities than this build does. Every kernel with Landlock has this one.
	last := unix.CAP_CHECKPOINT_RESTORE
	for unix.Prctl(unix.PR_CAPBSET_READ, uintptr(last+1), 0, 0, 0) == nil {
		last++
	}
	steps := make([]spawn.Step, last+1)
	for capability := range steps {
		steps[capability] = spawn.Prctl(unix.PR_CAPBSET_DROP, spawn.Int(capability))
	}
	return spawn.For(forbidPrivileges, steps...)
}

// ProbeBoundingSet is the first step of [EmptyBoundingSet], and so fails where those would.
func ProbeBoundingSet() []spawn.Step {
	return spawn.For(forbidPrivileges, spawn.Prctl(unix.PR_CAPBSET_DROP, spawn.Int(0)))
}

// DropCapabilities gives up those that the process has now: root's, or those that a new user namespace has brought.
func DropCapabilities() []spawn.Step {
	return spawn.For("drop all capabilities", spawn.Call("capset", unix.SYS_CAPSET,
		spawn.Ref("version 3", unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}),
		spawn.Ref("none", [2]unix.CapUserData{})))
}
