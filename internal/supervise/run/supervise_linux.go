package run

import (
	"cmp"
	"errors"
	"io"
	"os/signal"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
	"cordon/internal/supervise/limits"
	"cordon/internal/supervise/notify"
)

// relayed are the signals that go to the command rather than to cordon, besides the real-time ones.
var relayed = []unix.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH, unix.SIGTSTP, unix.SIGCONT,
	unix.SIGABRT, unix.SIGTRAP, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGVTALRM, unix.SIGIO, unix.SIGPWR, unix.SIGSYS,
}

const firstRealTime, lastRealTime = 35, 64 // Go keeps those below to itself

// settleTime is how long a command runs before the work that a short one can do without begins.
const settleTime = 5 * time.Millisecond

// A supervisor stands in for the command until its whole tree is gone. It works on one thread, as each that is woken delays the run.
type supervisor struct {
	tree     *spawn.Tree
	terminal *terminal
	inbox    *spawn.Inbox
	// halts has a reason to end the run: an error, or nil for a limit.
	halts chan error
	// deadline is zero without a timeout, and alarm if nothing is due.
	deadline, alarm time.Time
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

// newSupervisor takes over cordon's signals. It must come after the fork, so
// that the command inherits the dispositions that cordon was started with.
func newSupervisor(tree *spawn.Tree, t *terminal, spec *policy.View) (*supervisor, error) {
	inbox, err := spawn.OpenInbox()
	if err != nil {
		return nil, err
	}
	caught := slices.Clone(relayed)
	for number := unix.Signal(firstRealTime); number <= lastRealTime; number++ {
		caught = append(caught, number)
	}
	if t != nil {
		signal.Ignore(unix.SIGTTIN, unix.SIGTTOU) // cordon stops only when the command does
	}
	if !spec.Network.HasConnections() { // each that breaks raises one
		signal.Ignore(unix.SIGPIPE) // or Go would die of a broken stderr
		caught = append(caught, unix.SIGPIPE)
	}
	for _, number := range caught {
		err = errors.Join(err, inbox.Catch(number))
	}
	const reporters = 8 // more than there are
	return &supervisor{
		tree: tree, terminal: t, inbox: inbox, halts: make(chan error, reporters), mustPoll: limits.IsChosen(spec), status: unix.WaitStatus(unix.SIGKILL),
	}, err
}

// halt has the run ended. It may be called from any goroutine.
func (s *supervisor) halt(reason error) {
	select {
	case s.halts <- reason:
		s.inbox.Wake()
	default:
	}
}

// wait returns when no process is left, or with the first error that halts the run. It calls settled after settleTime.
func (s *supervisor) wait(timeout time.Duration, settled func()) error {
	if timeout != 0 {
		s.deadline = time.Now().Add(timeout)
	}
	s.alarm = s.deadline
	for settling := time.Now().Add(settleTime); ; {
		until := s.alarm
		if !settling.IsZero() && (until.IsZero() || settling.Before(until)) {
			until = settling
		}
		hasReport, err := s.tree.Await(s.inbox, until)
		for _, received := range s.inbox.Take() {
			s.relay(received)
		}
		if err := cmp.Or(err, s.obeyHalts()); err != nil {
			return err
		}
		if hasReport {
			err = s.follow()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if isDue(settling) {
			settling = time.Time{}
			settled()
		}
		if isDue(s.alarm) {
			s.answerAlarm()
		}
	}
}

// relay leaves continuing to followStop if there is a terminal. SIGCONT then only has the clock read again.
func (s *supervisor) relay(received unix.Signal) {
	if received != unix.SIGCONT || s.terminal == nil {
		s.tree.Relay(received)
	}
}

func isDue(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

func (s *supervisor) obeyHalts() error {
	for len(s.halts) > 0 {
		if err := <-s.halts; err != nil {
			return err
		}
		s.terminating = true
		s.tree.Kill()
	}
	return nil
}

// follow takes one report of pid 1's.
func (s *supervisor) follow() error {
	status, err := s.tree.Next()
	switch {
	case err != nil:
		return err
	case status&0xff == 0x7f:
		return s.followStop(unix.Signal(status >> 8 & 0xff))
	}
	if s.status, s.ended, s.endedAt = status, true, time.Now(); !s.terminating {
		s.alarm = s.endedAt.Add(linger)
	}
	return nil
}

func (s *supervisor) answerAlarm() {
	if !s.terminating && time.Since(s.endedAt) < longestLinger && s.isAnyAtWork() {
		s.alarm = time.Now().Add(linger)
		return
	}
	s.escalate()
	s.alarm = time.Now().Add(grace)
}

func (s *supervisor) isAnyAtWork() bool {
	return slices.ContainsFunc(proc.Descendants(s.tree.Init()), func(pid int) bool {
		state := proc.Field(pid, "State")
		return strings.HasPrefix(state, "R") || strings.HasPrefix(state, "D")
	})
}

// escalate asks the tree to end, and the second time ends it.
func (s *supervisor) escalate() {
	if s.terminating {
		s.tree.Kill()
		return
	}
	if s.terminating, s.timedOut = true, !s.ended; s.ended {
		for _, pid := range proc.Children(s.tree.Init()) {
			if argv := notify.Argv(pid); len(argv) > 0 && argv[0] != "" { // one that is exiting has none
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
	if hasReport, err := s.tree.Await(s.inbox, time.Now()); hasReport || err != nil {
		return err
	}
	if s.mustPoll {
		s.tree.SignalAll(unix.SIGSTOP)
		defer s.tree.SignalAll(unix.SIGCONT)
	}
	err := spawn.Raise(cause)

	// The Ctrl-Z behind this stop may still be queued, and must not cause another.
	for _, received := range s.inbox.Take() {
		if received != unix.SIGTSTP {
			s.relay(received)
		}
	}
	return err
}
