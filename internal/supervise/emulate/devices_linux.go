package emulate

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
)

// Landlock closes /dev/shm and /dev/pts, since they hold the host's shared memory and terminals, and it makes /proc
// read-only. The calls by which a program uses its own files there are made here instead.
//
// They are recognised by the way their paths are spelled. Any other spelling goes on to the kernel, which refuses it.

// safeOpenFlags are the flags of the caller's that the supervisor passes on when it opens a file.
const safeOpenFlags = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND | unix.O_NONBLOCK

// emulateDevice answers a trapped call if it is for one of those files, and otherwise leaves it alone.
func (r request) emulateDevice() {
	switch r.call.Op {
	case notify.Open:
		r.openDevice()
	case notify.Unlink:
		if path, isShared := r.sharedMemoryPath(spelled(r.call.Lookup())); isShared {
			r.finish(unix.Unlink(path))
		}
	case notify.Link:
		r.linkSharedMemory()
	default:
	}
}

// spelled returns the path of a lookup as the caller has written it, or "" if it could not be read.
func spelled(lookup notify.Lookup, err error) string {
	if err != nil {
		return ""
	}
	return lookup.Path
}

// isInInnerSandbox reports whether the caller has a seccomp filter besides cordon's, as the command of an inner cordon
// does. A call that is made here for such a caller would get round the inner Landlock rules.
func (r request) isInInnerSandbox() bool {
	const filters = "Seccomp_filters" // Every kernel with Landlock has this field.
	return proc.IntField(r.call.Thread, filters) != proc.IntField(r.run.Reaper, filters)+1
}

func (r request) openDevice() {
	path := spelled(r.call.Lookup())
	flags := r.call.Flags()&safeOpenFlags | unix.O_CLOEXEC | unix.O_NOCTTY
	withoutCreating := flags &^ unix.O_CREAT
	isMultiplexer := path == "/dev/ptmx" || path == "/dev/pts/ptmx"
	terminal, isOwnTerminal := r.terminals[path]

	var fd int
	var err error
	switch {
	case (isMultiplexer || isOwnTerminal) && r.isInInnerSandbox():
		return
	case isMultiplexer:
		fd, err = r.terminals.create(withoutCreating)
	case isOwnTerminal:
		// The terminal's number may have passed to one of the host's. The descriptor still leads to the old terminal.
		fd, err = unix.Open(notify.File{FD: terminal}.Link(), withoutCreating, 0)
	case strings.HasPrefix(path, "/proc/") && strings.HasSuffix(path, "/mem") && !r.run.View.NoPtrace:
		process := strings.Split(path, "/")[2]
		fd, err = r.openProcessMemory(process, withoutCreating)
	default:
		relocated, isShared := r.sharedMemoryPath(path)
		if !isShared {
			return
		}
		// The command can put a symlink or a FIFO in that directory.
		mode := uint32(r.call.Operand(0)) & 0o777
		fd, err = unix.Open(relocated, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK, mode)
	}
	if err != nil {
		r.finish(err)
		return
	}
	defer unix.Close(fd)
	if err := r.returnDescriptor(fd, r.call.Flags()&unix.O_CLOEXEC != 0); err != nil {
		r.finish(err)
	}
}

// sharedMemoryPath returns where the run keeps a file that the command names in /dev/shm. It reports false for any
// other path, and for a file there that the policy grants.
func (r request) sharedMemoryPath(path string) (relocated string, isShared bool) {
	name, isShared := sharedMemoryName(path)
	if !isShared || r.run.View.Decide(path).Access != policy.Hidden || r.isInInnerSandbox() {
		return "", false
	}
	return r.run.View.Relocation.Memory + "/" + name, true
}

// sharedMemoryName returns the name of a file that lies directly in /dev/shm.
func sharedMemoryName(path string) (string, bool) {
	name, isInside := strings.CutPrefix(path, "/dev/shm/")
	isOnlyDots := strings.Trim(name, ".") == ""
	if !isInside || isOnlyDots || strings.Contains(name, "/") {
		return "", false
	}
	return name, true
}

// linkSharedMemory serves sem_open, which fills a temporary file and then links it to the semaphore's name.
func (r request) linkSharedMemory() {
	from, isShared := r.sharedMemoryPath(spelled(r.call.Lookup()))
	if !isShared {
		return
	}
	to, isShared := r.sharedMemoryPath(spelled(r.call.NewLookup()))
	if !isShared {
		return
	}
	r.finish(unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0))
}

// openProcessMemory opens /proc/PID/mem for a debugger: its own, or that of a process that it traces.
// process is a pid or "self".
func (r request) openProcessMemory(process string, flags int) (int, error) {
	caller := r.call.PID()
	isSelf := process == "self" || process == strconv.Itoa(caller)
	pid := caller
	if !isSelf {
		pid, _ = strconv.Atoi(process) // Anything but a number gives 0, which no process has.
	}
	// The file is opened before the check. It stays tied to one process, even if the pid is reused afterwards.
	fd, err := unix.Open(proc.Path(pid, "mem"), flags, 0)
	if err != nil {
		return -1, err
	}
	mayOpen := caller != 0 && (isSelf || tracerOf(pid) == caller)
	if !mayOpen || !r.call.Waiting() {
		_ = unix.Close(fd)
		return -1, unix.EACCES
	}
	return fd, nil
}

// tracerOf returns the process one of whose threads traces pid, or 0.
func tracerOf(pid int) int {
	thread := proc.IntField(pid, "TracerPid")
	return proc.IntField(thread, "Tgid")
}
