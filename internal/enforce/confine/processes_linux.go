package confine

import (
	"os"
	"os/signal"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/tier"
)

// This file implements [tier.Processes], but for FollowStop, which is in terminal_linux.go.

// rareSignals returns the relayed signals that Go's runtime drops unless they are caught.
func rareSignals() []os.Signal {
	signals := []os.Signal{
		unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGVTALRM, unix.SIGIO,
		unix.SIGPWR,
	}
	// Go's runtime keeps the real-time signals below 35 to itself.
	for number := unix.Signal(35); number <= 64; number++ {
		signals = append(signals, number)
	}
	return signals
}

// PrepareSignals makes [Sandbox.CatchSignals] quick. Go switches threads twice when a signal is first caught, which
// takes a millisecond for all of them. This catches the rare ones, and still drops them, so it may be called early.
func PrepareSignals() { signal.Notify(make(chan os.Signal, 1), rareSignals()...) }

// CatchSignals must come after the fork, so that the command inherits the dispositions that cordon was started with.
func (s *Sandbox) CatchSignals(signals tier.Signals) {
	caught := append(rareSignals(),
		unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGTSTP, unix.SIGCONT, unix.SIGABRT, unix.SIGTRAP,
		unix.SIGSYS)
	// Each of the gateway's connections that breaks raises SIGPIPE in cordon, and those must not reach the command.
	if !s.plan.View.Network.HasConnections() {
		caught = append(caught, unix.SIGPIPE)
	}
	signals.Catch(caught...)
	if s.terminal != nil {
		signal.Ignore(unix.SIGTTIN, unix.SIGTTOU) // cordon stops only when the command does.
	}
}

// Relay leaves SIGCONT to [Sandbox.FollowStop] if there is a terminal, as that must hand the terminal over first.
func (s *Sandbox) Relay(signal unix.Signal) {
	if signal != unix.SIGCONT || s.terminal == nil {
		s.tree.Relay(signal)
	}
}

// SignalAll sends a signal to every process beneath init.
func (s *Sandbox) SignalAll(signal unix.Signal) { s.tree.SignalAll(signal) }

// Next waits for init's next report.
func (s *Sandbox) Next() (unix.WaitStatus, error) { return s.tree.Next() }

// HasEnded goes by the parent, because another process may have got the command's pid.
func (s *Sandbox) HasEnded() bool { return proc.Parent(s.tree.CommandPID()) != s.runningInit() }

// IsAnyBusy reports whether a process beneath init is running, or waiting for the disk.
func (s *Sandbox) IsAnyBusy() bool {
	return slices.ContainsFunc(proc.Descendants(s.runningInit()), func(pid int) bool {
		state := proc.Field(pid, "State")
		return strings.HasPrefix(state, "R") || strings.HasPrefix(state, "D")
	})
}

// Survivors returns init's children. Once the command has ended, those are its orphans.
func (s *Sandbox) Survivors() []int { return proc.Children(s.runningInit()) }

// runningInit is InitPID for a command that has been released, when init has long reported and nothing can fail.
func (s *Sandbox) runningInit() int {
	pid, _ := s.tree.InitPID()
	return pid
}

// Kill ends init and every process beneath it, and waits until all are gone.
func (s *Sandbox) Kill() error {
	s.tree.Kill()
	s.tree.AwaitEnd()
	return nil
}
