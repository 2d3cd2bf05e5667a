package run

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
	// from is the caller's descriptor.
	from int
	// access lets the command open it again, as /dev/stdout, the way it is open now.
	access     landlock.Access
	isTerminal bool
}

func observeStream(fd int) (stream, error) {
	name := [...]string{"stdin", "stdout", "stderr"}[fd]
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err == nil {
		err = unix.Fstat(fd, &stat)
	}
	if err != nil {
		return stream{}, fmt.Errorf("cannot examine %s: %w", name, err)
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR || flags&unix.O_PATH != 0 {
		return stream{}, hint.Wrap(fmt.Errorf("%s is a folder or a path, which would lead out of the sandbox", name), "redirect it to a file or a pipe")
	}
	s := stream{from: fd}
	if mode := flags & unix.O_ACCMODE; mode == unix.O_RDONLY || mode == unix.O_RDWR {
		s.access |= landlock.Read
	}
	if mode := flags & unix.O_ACCMODE; mode == unix.O_WRONLY || mode == unix.O_RDWR {
		s.access |= landlock.Write
	}
	if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
		s.isTerminal, s.access = true, s.access|landlock.Control
	}
	return s, nil
}

func (c *caller) redirect() []spawn.Step {
	var steps []spawn.Step
	for fd, s := range c.streams {
		if s.from != fd {
			steps = append(steps, spawn.Call("dup3", unix.SYS_DUP3, spawn.Int(s.from), spawn.Int(fd)))
		}
	}
	return spawn.For("capture the output", steps...)
}

func (c *caller) streamRules() []landlock.Rule {
	var rules []landlock.Rule
	for fd, s := range c.streams {
		rules = append(rules, landlock.Rule{Descriptor: fd, Access: s.access})
	}
	return rules
}

// terminalPath names the terminal among the streams, if it has a name here.
func (c *caller) terminalPath() string {
	for _, s := range c.streams {
		if !s.isTerminal {
			continue
		}
		var open, named unix.Stat_t
		path, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(s.from))
		if err == nil && unix.Fstat(s.from, &open) == nil && unix.Lstat(path, &named) == nil &&
			open.Dev == named.Dev && open.Ino == named.Ino {
			return path
		}
	}
	return ""
}
