package proc

import (
	"os"
	"syscall"
)

// Dir returns a process's working directory.
func Dir(pid int) (string, error) { return os.Readlink(fileOf(pid, "cwd")) }

// Program returns the file that a process executes.
func Program(pid int) (string, error) { return os.Readlink(fileOf(pid, "exe")) }

// Numbering is the same for processes to which a pid means the same.
func Numbering() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // without /proc all are alike
	return namespace
}

// Detached starts a process with no terminal, that is killed with the thread that has started it.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
