package confine

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
)

// This file makes job control work as if the shell had started the command itself.

// A terminal is cordon's controlling terminal.
type terminal struct {
	fd int
	// isWholeJob is set if cordon is a shell's job all by itself, and not a part of a pipeline or a script.
	isWholeJob bool
	// isOurs is set while the shell has given the terminal to cordon's job.
	isOurs bool
}

// openTerminal returns nil if there is no controlling terminal.
func openTerminal() *terminal {
	fd := tier.OpenTerminal()
	if fd < 0 {
		return nil
	}
	t := &terminal{fd: fd, isWholeJob: unix.Getpgrp() == unix.Getpid(), isOurs: tier.InForeground(fd)}
	for stream := range streamNames {
		if tier.ForegroundGroup(stream) == 0 {
			t.isWholeJob = false
		}
	}
	return t
}

// giveTo makes group the foreground process group. If that fails, the group or the terminal is gone.
func (t *terminal) giveTo(group int) { _ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) }

// close takes the terminal back from a process group that has ended, such as an interactive shell's,
// so that the script which ran cordon can go on reading it.
func (t *terminal) close() {
	if t == nil {
		return
	}
	group := tier.ForegroundGroup(t.fd)
	if t.isOurs && group != 0 && errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
		t.giveTo(unix.Getpgrp())
	}
	_ = unix.Close(t.fd)
}

// leadsProcessGroup reports whether the command gets a process group of its own.
//
// On a terminal it does if cordon is a whole job, as it would without cordon. In a pipeline or a script it stays in the
// caller's group, so that Ctrl-C reaches all of them alike. Without a terminal it leaves that group only if Landlock
// is too old to keep kill(0, …) from the group's other members.
func (s *Sandbox) leadsProcessGroup() bool {
	if s.terminal == nil {
		return s.LandlockABI < guarantee.ABIScopes
	}
	return s.terminal.isWholeJob
}

func (s *Sandbox) processGroupSteps() []spawn.Step {
	if !s.leadsProcessGroup() {
		return nil
	}
	steps := spawn.For("make a process group", spawn.Call("setpgid", unix.SYS_SETPGID, spawn.Int(0), spawn.Int(0)))
	if s.terminal == nil || !s.terminal.isOurs {
		return steps
	}
	pid := spawn.NewSlot("pid")
	return append(steps, spawn.For("take the terminal",
		spawn.Call("getpid", unix.SYS_GETPID).Into(pid),
		spawn.Call("ioctl", unix.SYS_IOCTL, spawn.Int(0), spawn.Flags(unix.TIOCSPGRP), spawn.Words(spawn.From(pid))),
	)...)
}

// FollowStop is part of [tier.Processes]. It stops cordon with the signal that stopped the command,
// so that the shell sees a stopped job. When the shell continues cordon, it continues the command.
func (s *Sandbox) FollowStop(stop tier.Stop) (wasStopped bool, err error) {
	wantsTerminal := stop.Signal == unix.SIGTTIN || stop.Signal == unix.SIGTTOU
	isJobControl := wantsTerminal || stop.Signal == unix.SIGTSTP || stop.Signal == unix.SIGSTOP
	if s.terminal == nil || stop.IsEnding || !isJobControl {
		return false, nil
	}
	// A stopped cordon holds up every watched call, perhaps those of the very process that is to continue the command.
	// So it follows a SIGSTOP only if its parent is in another process group, as a shell with job control is.
	parentsGroup, err := unix.Getpgid(unix.Getppid())
	if stop.Signal == unix.SIGSTOP && err == nil && parentsGroup == unix.Getpgrp() {
		return false, nil
	}

	// A command that only lacks the terminal need not stay stopped if cordon has the terminal to give.
	if !wantsTerminal || !tier.InForeground(s.terminal.fd) {
		wasStopped, err = s.suspend(stop)
		hasTimedOut := !stop.Deadline.IsZero() && time.Now().After(stop.Deadline)
		if err != nil || hasTimedOut {
			return wasStopped, err
		}
	}
	s.terminal.isOurs = tier.InForeground(s.terminal.fd)
	group, err := unix.Getpgid(s.tree.CommandPID())
	if err == nil && s.terminal.isOurs && (s.terminal.isWholeJob || wantsTerminal) {
		s.terminal.giveTo(group)
	}
	s.tree.Relay(unix.SIGCONT)
	return wasStopped, nil
}

// suspend stops cordon, and returns when it is continued. It does nothing if init has more to report already.
func (s *Sandbox) suspend(stop tier.Stop) (wasStopped bool, err error) {
	// A command can stop itself, and so stop cordon. That must outlast neither the timeout nor the command.
	if !s.wakesItself {
		s.wakesItself = true
		err := s.tree.ContinueOnReport()
		if err == nil && !stop.Deadline.IsZero() {
			err = spawn.ContinueAfter(max(time.Until(stop.Deadline), time.Millisecond))
		}
		if err != nil {
			return false, err
		}
	}
	hasReport, err := s.tree.HasReport()
	if hasReport || err != nil {
		return false, err
	}
	// A stopped cordon polls no limit, so the command's other processes must not run meanwhile.
	if stop.HasPolledLimits {
		s.tree.SignalAll(unix.SIGSTOP)
		defer s.tree.SignalAll(unix.SIGCONT)
	}
	return true, spawn.Raise(stop.Signal)
}
