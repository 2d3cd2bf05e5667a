package confine

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/enforce/spawn"
	"cordon/landlock"
)

// A stream is the command's stdin, stdout or stderr.
type stream struct {
	// from is the supervisor's file descriptor of it.
	from int
	// access lets the command open the file again, as /dev/stdout for example, in the way that it is open now.
	access     landlock.Access
	isTerminal bool
}

var streamNames = [...]string{"stdin", "stdout", "stderr"}

// examineStream refuses a file descriptor through which the command could reach files that no rule grants.
func examineStream(fd int) (stream, error) {
	if fd >= len(streamNames) {
		return stream{from: fd}, nil // It is a pipe that cordon has made, to capture the output.
	}
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err == nil {
		err = unix.Fstat(fd, &stat)
	}
	if err != nil {
		return stream{}, fmt.Errorf("cannot examine %s: %w", streamNames[fd], err)
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR || flags&unix.O_PATH != 0 {
		err := fmt.Errorf("%s is a folder or a path, which would lead out of the sandbox", streamNames[fd])
		return stream{}, hint.Wrap(err, "redirect it to a file or a pipe")
	}

	s := stream{from: fd}
	switch flags & unix.O_ACCMODE {
	case unix.O_RDONLY:
		s.access = landlock.Read
	case unix.O_WRONLY:
		s.access = landlock.Write
	case unix.O_RDWR:
		s.access = landlock.Read | landlock.Write
	}
	if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
		s.isTerminal = true
		s.access |= landlock.Control
	}
	return s, nil
}

// redirectSteps puts each stream at its number, unless it is there already.
func (s *Sandbox) redirectSteps() []spawn.Step {
	var steps []spawn.Step
	for fd, stream := range s.streams {
		if stream.from != fd {
			steps = append(steps, spawn.Call("dup3", unix.SYS_DUP3, spawn.Int(stream.from), spawn.Int(fd)))
		}
	}
	return spawn.For("capture the output", steps...)
}

func (s *Sandbox) streamRules() []landlock.Rule {
	var rules []landlock.Rule
	for fd, stream := range s.streams {
		rules = append(rules, landlock.Rule{Descriptor: fd, Access: stream.access})
	}
	return rules
}

// TerminalPath returns the path of the first terminal among the streams. It returns "" if there is none,
// or if that has no path here, as when it belongs to a container's host.
func (s *Sandbox) TerminalPath() string {
	for _, stream := range s.streams {
		if !stream.isTerminal {
			continue
		}
		var open, named unix.Stat_t
		path, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(stream.from))
		if err != nil || unix.Fstat(stream.from, &open) != nil || unix.Lstat(path, &named) != nil {
			continue
		}
		if open.Dev == named.Dev && open.Ino == named.Ino {
			return path
		}
	}
	return ""
}
