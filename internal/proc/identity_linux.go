package proc

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

func fileOf(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Name returns the name of a process's program, perhaps cut short, or "".
func Name(pid int) string { return Field(pid, "Name") }

// Parent returns a process's parent, or 0.
func Parent(pid int) int {
	parent, _ := strconv.Atoi(Field(pid, "PPid"))
	return parent
}

// Dir returns a process's working directory.
func Dir(pid int) (string, error) { return os.Readlink(fileOf(pid, "cwd")) }

// Program returns the file that a process executes.
func Program(pid int) (string, error) { return os.Readlink(fileOf(pid, "exe")) }

// Birth tells a process from a later one of its number. It is "" for one that has ended.
func Birth(pid int) string {
	const state, startTime = 0, 19 // among the fields after the name
	stat, _ := os.ReadFile(fileOf(pid, "stat"))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return ""
	}
	return fields[startTime]
}

// Numbering is the same for processes to which a pid means the same.
func Numbering() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // without /proc all are alike
	return namespace
}

// Detached starts a process with no terminal, that is killed with the thread that has started it.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
