package policy

import "syscall"

// detached puts a child in a session of its own, and has it die with cordon.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
