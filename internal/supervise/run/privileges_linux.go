package run

import (
	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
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
