package notify

import (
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
	told   toldLines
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
func (c *Call) ProcPath(entry string) string { return proc.Path(c.Thread, entry) }

// PID returns the id of the calling thread's process, or 0 if that is gone.
func (c *Call) PID() int {
	if c.pid == 0 {
		c.pid = proc.IntField(c.Thread, "Tgid")
	}
	return c.pid
}

// Argv returns the start of the caller's command line. After [Call.AdoptArgv] it returns that of the new program.
func (c *Call) Argv() []string {
	if c.argv == nil {
		c.argv = proc.LeadingArguments(c.Thread)
	}
	return c.argv
}
