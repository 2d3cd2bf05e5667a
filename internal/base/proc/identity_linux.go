package proc

import (
	"os"
	"syscall"
)

// Dir returns a process's working directory.
func Dir(pid int) (string, error) { return os.Readlink(Path(pid, "cwd")) }

// Program returns the file that a process executes.
func Program(pid int) (string, error) { return os.Readlink(Path(pid, "exe")) }

// Numbering names the pid namespace. A pid means the same to two processes only if they have the same Numbering.
func Numbering() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // Without /proc, all namespaces count as one.
	return namespace
}

// Detached returns the attributes of a child that has no terminal, and is killed when the thread that started it ends.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
