package notify

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A Call is a system call whose thread waits for the listener. It is also the event.Process that has made the call.
type Call struct {
	Signature
	Args [6]uint64
	// Thread is the calling thread's id in the supervisor's pid namespace.
	Thread int
	Reply

	*inspector
	// argv and pid are read when they are first needed.
	argv []string
	pid  int
	// steps counts the names that have been looked up one by one for this call.
	steps int
}

// An inspector holds what is kept from one call to the next, in order to look into the callers cheaply.
type inspector struct {
	scope Scope
	// root is a file descriptor of the command's root directory, or -1 until one is needed.
	root int
	// threadDir is /proc/TID, and fdDir is /proc/TID/fd.
	threadDir, fdDir procDir
	// buffer receives the caller's memory and the targets of symlinks.
	buffer []byte
}

func newInspector(scope Scope) *inspector {
	return &inspector{scope: scope, root: -1, fdDir: procDir{entry: "fd"}, buffer: make([]byte, unix.PathMax)}
}

func (in *inspector) close() {
	in.threadDir.close()
	in.fdDir.close()
	if in.root >= 0 {
		_ = unix.Close(in.root)
	}
}

// ProcPath returns the path of an entry of the calling thread's directory in /proc.
func (c *Call) ProcPath(entry string) string { return "/proc/" + strconv.Itoa(c.Thread) + "/" + entry }

// PID returns the id of the calling thread's process, or 0 if that is gone.
func (c *Call) PID() int {
	if c.pid == 0 {
		c.pid, _ = strconv.Atoi(proc.Field(c.Thread, "Tgid"))
	}
	return c.pid
}

// Argv returns the start of the caller's command line. After [Call.AdoptArgv] it returns that of the new program.
func (c *Call) Argv() []string {
	if c.argv == nil {
		c.argv = Argv(c.Thread)
	}
	return c.argv
}

// Argv returns the start of any process's command line, or an empty list if that cannot be opened.
func Argv(pid int) []string {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/cmdline", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return []string{}
	}
	defer unix.Close(fd)
	var line [unix.PathMax]byte
	n, err := unix.Read(fd, line[:])
	if err != nil {
		n = 0 // The process is gone.
	}
	return splitCommandLine(string(line[:n]))
}

// splitCommandLine splits the content of /proc/PID/cmdline into words.
func splitCommandLine(line string) []string {
	argv := strings.Split(strings.TrimRight(line, "\x00"), "\x00")
	if len(argv) > 1 {
		return argv
	}
	// Some programs, such as npm, overwrite their arguments with one title in which spaces separate the words.
	// A single word may also be the path of a program that has a space in it.
	isProgramPath := strings.HasPrefix(argv[0], "/") && !strings.Contains(argv[0], " -")
	if isProgramPath {
		return argv
	}
	return strings.Split(argv[0], " ")
}
