package emulate

import (
	"errors"
	"maps"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// Landlock keeps /dev/shm and /dev/pts closed, as they hold the host's memory and
// terminals, and /proc read-only. The calls by which programs use their own there are made here.

const (
	memoryFolder  = "/dev/shm/"
	maxTerminals  = 1024
	harmlessFlags = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND | unix.O_NONBLOCK
)

func (r *request) onDevice() {
	switch r.Name {
	case "open":
		r.openDevice(r.Text(r.Args[0]), r.number(1), uint32(r.Args[2]))
	case "openat":
		r.openDevice(r.Text(r.Args[1]), r.number(2), uint32(r.Args[3]))
	case "unlink":
		r.unlinkMemory(0)
	case "unlinkat":
		r.unlinkMemory(1)
	case "link":
		r.linkMemory(0, 1)
	case "linkat":
		r.linkMemory(1, 3)
	}
}

// isConfinedFurther recognises a command of an inner cordon's, whose Landlock a call made here would get round.
func (r *request) isConfinedFurther() bool {
	filters := func(pid int) int {
		count, _ := strconv.Atoi(proc.Field(pid, "Seccomp_filters")) // every kernel with Landlock has it
		return count
	}
	return filters(r.Thread) != filters(r.Reaper)+1
}

// inMemory returns where a file directly in /dev/shm really is, or "".
func (r *request) inMemory(path string) string {
	name, ok := strings.CutPrefix(path, memoryFolder)
	if !ok || strings.Trim(name, ".") == "" || strings.Contains(name, "/") || r.Spec.Decide(path).Access != policy.Hidden || r.isConfinedFurther() {
		return ""
	}
	return r.Spec.Relocation.Memory + "/" + name
}

func (r *request) unlinkMemory(argument int) {
	if path := r.inMemory(r.Text(r.Args[argument])); path != "" {
		r.finish(unix.Unlink(path))
	}
}

func (r *request) linkMemory(source, target int) {
	if from := r.inMemory(r.Text(r.Args[source])); from != "" {
		if to := r.inMemory(r.Text(r.Args[target])); to != "" {
			r.finish(unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0))
		}
	}
}

func (r *request) openDevice(path string, flags int, mode uint32) {
	own := flags&harmlessFlags | unix.O_CLOEXEC | unix.O_NOCTTY
	isNew := path == "/dev/ptmx" || path == "/dev/pts/ptmx"
	var fd int
	var err error
	switch terminal, isOwn := r.terminals[path]; {
	case (isOwn || isNew) && r.isConfinedFurther():
		return
	case isNew:
		fd, err = r.newTerminal(own &^ unix.O_CREAT)
	case isOwn:
		// If its number has passed to one of the host's, this still leads to the old one.
		fd, err = unix.Open(file{fd: terminal}.name(), own&^unix.O_CREAT, 0)
	case strings.HasPrefix(path, "/proc/") && strings.HasSuffix(path, "/mem") && !r.Spec.NoPtrace:
		fd, err = r.openMemoryOf(strings.Split(path, "/")[2], own&^unix.O_CREAT)
	default:
		moved := r.inMemory(path)
		if moved == "" {
			return
		}
		// The command can plant a symlink or a FIFO there.
		fd, err = unix.Open(moved, own|unix.O_NOFOLLOW|unix.O_NONBLOCK, mode&0o777)
	}
	if err != nil {
		r.finish(err)
		return
	}
	defer unix.Close(fd)
	r.hand(fd, flags&unix.O_CLOEXEC != 0)
}

// openMemoryOf serves a debugger, for itself and for a process that it traces.
func (r *request) openMemoryOf(name string, flags int) (int, error) {
	caller := proc.Field(r.Thread, "Tgid")
	if name == "self" {
		name = caller
	}
	pid, _ := strconv.Atoi(name) // no process has 0
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/mem", flags, 0)
	tracer, _ := strconv.Atoi(proc.Field(pid, "TracerPid"))
	if err == nil && (caller == "" || name != caller && proc.Field(tracer, "Tgid") != caller || !r.Waiting()) {
		return -1, errors.Join(unix.EACCES, unix.Close(fd))
	}
	return fd, err
}

func (r *request) newTerminal(flags int) (int, error) {
	maps.DeleteFunc(r.terminals, func(_ string, fd int) bool {
		var stat unix.Stat_t
		return unix.Fstat(fd, &stat) == nil && stat.Nlink == 0 && unix.Close(fd) == nil
	})
	if len(r.terminals) >= maxTerminals {
		return -1, unix.ENOSPC
	}
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return -1, err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	path, other := "/dev/pts/"+strconv.Itoa(int(number)), -1
	if err == nil {
		other, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return -1, errors.Join(err, unix.Close(master))
	}
	r.terminals[path] = other
	return master, nil
}

func (r *request) isOwnTerminal(f file) bool {
	var stat unix.Stat_t
	own, known := r.terminals[f.path]
	return known && unix.Fstat(own, &stat) == nil && stat.Nlink > 0
}
