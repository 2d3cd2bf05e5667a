package sandbox

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/proc"
	"cordon/internal/spawn"
	"cordon/internal/watch"
)

// relayed are the signals that go to the command rather than to cordon.
var relayed = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH, unix.SIGTSTP,
}

// rarelyRelayed are the others that can be sent. Each takes time to subscribe to,
// so that waits until a command has run for longer than cordon took to start.
func (s *supervisor) rarelyRelayed() []os.Signal {
	rare := []os.Signal{unix.SIGABRT, unix.SIGTRAP, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGVTALRM, unix.SIGIO, unix.SIGPWR, unix.SIGSYS}
	if !s.hasConnections { // each that breaks raises one
		rare = append(rare, unix.SIGPIPE)
	}
	const firstRealTime, lastRealTime = 35, 64 // Go keeps those below to itself
	for number := unix.Signal(firstRealTime); number <= lastRealTime; number++ {
		rare = append(rare, number)
	}
	return rare
}

const rareAfter = 5 * time.Millisecond

// A supervisor stands in for the command until its whole tree is gone.
type supervisor struct {
	tree     *spawn.Tree
	terminal *terminal
	signals  chan os.Signal
	changes  chan change
	deadline time.Time // zero without a timeout
	// hasConnections is set if the gateway may carry some.
	hasConnections bool
	// mustPoll is set if nothing may run while cordon is stopped.
	mustPoll bool

	// status is death by SIGKILL until pid 1 reports another.
	status             unix.WaitStatus
	ended, terminating bool
	timedOut           bool
	endedAt            time.Time
	// outlived holds the command lines of processes that had to be ended after the command.
	outlived [][]string
	// waking is set once cordon has arranged to be continued.
	waking bool
}

type change struct {
	status unix.WaitStatus
	err    error
}

// newSupervisor takes over cordon's signals. It must come after the fork, so
// that the command inherits the dispositions that cordon was started with.
func newSupervisor(tree *spawn.Tree, t *terminal) *supervisor {
	s := &supervisor{
		tree: tree, terminal: t, status: unix.WaitStatus(unix.SIGKILL),
		signals: make(chan os.Signal, 16), changes: make(chan change, 1),
	}
	signal.Notify(s.signals, relayed...)
	if t == nil {
		signal.Notify(s.signals, unix.SIGCONT)
	} else {
		signal.Ignore(unix.SIGTTIN, unix.SIGTTOU) // cordon stops only when the command does
	}
	return s
}

// wait returns when no process is left, or with the first error from failed.
func (s *supervisor) wait(timeout time.Duration, failed <-chan error, overLimit <-chan struct{}) error {
	go func() {
		for {
			status, err := s.tree.Next()
			if s.changes <- (change{status, err}); err != nil {
				return
			}
		}
	}()
	var alarm <-chan time.Time
	if timeout != 0 {
		s.deadline, alarm = time.Now().Add(timeout), time.After(timeout)
	}
	settled, rare := time.After(rareAfter), make(chan os.Signal, 16)
	for {
		select {
		case err := <-failed:
			return err
		case <-overLimit:
			s.terminating = true
			s.tree.Kill()
		case <-settled:
			signal.Notify(rare, s.rarelyRelayed()...)
		case received := <-rare:
			s.relay(received)
		case received := <-s.signals:
			s.relay(received)
		case <-alarm:
			if !s.terminating && time.Since(s.endedAt) < longestLinger && s.isAnyAtWork() {
				alarm = time.After(linger)
				continue
			}
			s.escalate()
			alarm = time.After(grace)
		case c := <-s.changes:
			switch {
			case errors.Is(c.err, io.EOF):
				return nil
			case c.err != nil:
				return c.err
			case c.status&0xff == 0x7f:
				if err := s.followStop(unix.Signal(c.status >> 8 & 0xff)); err != nil {
					return err
				}
			default:
				if s.status, s.ended, s.endedAt = c.status, true, time.Now(); !s.terminating {
					alarm = time.After(linger)
				}
			}
		}
	}
}

func (s *supervisor) isAnyAtWork() bool {
	return slices.ContainsFunc(proc.Descendants(s.tree.Init()), func(pid int) bool {
		state := proc.Field(pid, "State")
		return strings.HasPrefix(state, "R") || strings.HasPrefix(state, "D")
	})
}

func (s *supervisor) relay(received os.Signal) {
	if number, ok := received.(unix.Signal); ok {
		s.tree.Relay(number)
	}
}

// escalate asks the tree to end, and the second time ends it.
func (s *supervisor) escalate() {
	if s.terminating {
		s.tree.Kill()
		return
	}
	if s.terminating, s.timedOut = true, !s.ended; s.ended {
		for _, pid := range proc.Children(s.tree.Init()) {
			if argv := watch.Argv(pid); len(argv) > 0 && argv[0] != "" { // one that is exiting has none
				s.outlived = append(s.outlived, argv)
			}
		}
	}
	s.tree.SignalAll(unix.SIGTERM)
	s.tree.SignalAll(unix.SIGCONT)
}

// followStop stops cordon as the command was stopped, so that the shell sees a
// stopped job, and continues the command when cordon is continued.
func (s *supervisor) followStop(cause unix.Signal) error {
	wantsTerminal := cause == unix.SIGTTIN || cause == unix.SIGTTOU
	if s.terminal == nil || s.terminating || !wantsTerminal && cause != unix.SIGTSTP && cause != unix.SIGSTOP {
		return nil
	}
	// A stopped cordon holds up every watched call, perhaps those of the very
	// process that is to continue the command. So it stops only for a shell to see.
	if group, err := unix.Getpgid(unix.Getppid()); cause == unix.SIGSTOP && err == nil && group == unix.Getpgrp() {
		return nil
	}
	if !wantsTerminal || !s.terminal.inForeground() {
		if err := s.suspend(cause); err != nil || !s.deadline.IsZero() && time.Now().After(s.deadline) {
			return err
		}
	}
	s.terminal.ours = s.terminal.inForeground()
	if group, err := unix.Getpgid(s.tree.Command()); err == nil && s.terminal.ours && (s.terminal.alone || wantsTerminal) {
		s.terminal.giveTo(group)
	}
	s.tree.Relay(unix.SIGCONT)
	return nil
}

func (s *supervisor) suspend(cause unix.Signal) error {
	// The command can stop itself. That must not outlast the timeout, nor the command.
	if !s.waking {
		err := s.tree.ContinueOnReport()
		if !s.deadline.IsZero() {
			err = errors.Join(err, spawn.ContinueAfter(max(time.Until(s.deadline), time.Millisecond)))
		}
		if s.waking = true; err != nil {
			return err
		}
	}
	if len(s.changes) > 0 {
		return nil
	}
	if s.mustPoll {
		s.tree.SignalAll(unix.SIGSTOP)
		defer s.tree.SignalAll(unix.SIGCONT)
	}
	err := spawn.Raise(cause)

	// The Ctrl-Z behind this stop may still be queued, and must not cause another.
	// Stop waits until Go has delivered all that it holds.
	flush := make(chan os.Signal, 1)
	signal.Notify(flush, unix.SIGTSTP)
	signal.Stop(flush)
	for len(s.signals) > 0 {
		if received := <-s.signals; received != unix.SIGTSTP {
			s.relay(received)
		}
	}
	return err
}
