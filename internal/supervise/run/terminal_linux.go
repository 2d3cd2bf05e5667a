package run

import (
	"errors"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/enforce/spawn"
)

// A terminal is cordon's controlling terminal. A nil one is the lack of it.
type terminal struct {
	fd int
	// alone is set when cordon is a shell's job all by itself, not part of a
	// pipeline or a script.
	alone bool
	// ours is set while the shell has given the terminal to cordon's job.
	ours bool
}

func openTerminal() *terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	t := &terminal{fd: fd, alone: unix.Getpgrp() == unix.Getpid()}
	for stream := range 3 {
		t.alone = t.alone && foregroundOf(stream) != 0
	}
	t.ours = t.inForeground()
	return t
}

func (t *terminal) inForeground() bool { return foregroundOf(t.fd) == unix.Getpgrp() }

// giveTo makes group the foreground. If it fails, the group or the terminal is gone.
func (t *terminal) giveTo(group int) { _ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) }

// close takes the terminal back from a group that has ended, such as an
// interactive shell's, so that the script that ran cordon can go on reading it.
func (t *terminal) close() {
	if t == nil {
		return
	}
	if group := foregroundOf(t.fd); t.ours && group != 0 && errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
		t.giveTo(unix.Getpgrp())
	}
	_ = unix.Close(t.fd)
}

// DiscardTyped drops waiting input, which the command may have had the terminal send.
func DiscardTyped() error { return unix.IoctlSetInt(0, unix.TCFLSH, unix.TCIFLUSH) }

// ownsGroup says whether the command leads a process group, as it would bare
// when it is a job by itself. Otherwise it stays in the caller's, so that Ctrl-C
// and the terminal reach it and its neighbours alike. Without a terminal there
// is one more reason to leave: a kernel that cannot contain kill(0, …).
func (c *caller) ownsGroup() bool {
	if c.terminal == nil {
		return c.landlockABI < guarantee.ABIScopes
	}
	return c.terminal.alone
}

func (c *caller) joinGroup() []spawn.Step {
	if !c.ownsGroup() {
		return nil
	}
	steps := spawn.For("make a process group", spawn.Call("setpgid", unix.SYS_SETPGID, spawn.Int(0), spawn.Int(0)))
	if c.terminal != nil && c.terminal.ours {
		pid := spawn.NewSlot("pid")
		steps = append(steps, spawn.For("take the terminal",
			spawn.Call("getpid", unix.SYS_GETPID).Into(pid),
			spawn.Call("ioctl", unix.SYS_IOCTL, spawn.Int(0), spawn.Flags(unix.TIOCSPGRP), spawn.Words(spawn.From(pid))))...)
	}
	return steps
}
