//go:build darwin || macsim

package seatbelt

import (
	"io"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/macinit"
	"cordon/internal/enforce/tier"
)

// This file implements [tier.Processes]. macOS tells nobody when a process that is not a child stops or ends,
// so that is found out by polling.

// stoppedByTerminal is the wait status of a process that SIGTSTP has stopped.
const stoppedByTerminal = unix.WaitStatus(unix.SIGTSTP<<8 | 0x7f)

// CatchSignals may come before [Tier.Start], as init is executed and so inherits no handler.
func CatchSignals(signals tier.Signals) { signals.Catch(macinit.Relayed()...) }

func (*sandbox) CatchSignals(signals tier.Signals) { CatchSignals(signals) }

func (s *sandbox) HasEnded() bool { return s.tree.HasEnded() }

// Relay leaves out what the terminal sends to the whole foreground process group, as the command is in that too.
func (s *sandbox) Relay(signal unix.Signal) {
	isFromTerminal := signal == unix.SIGINT || signal == unix.SIGQUIT || signal == unix.SIGWINCH
	if !isFromTerminal || !tier.InForeground(s.tty) {
		s.tree.Relay(signal)
	}
}

// SignalAll drops an error in listing the processes, because Next or Kill will meet the same one.
func (s *sandbox) SignalAll(signal unix.Signal) { _, _ = s.tree.SignalAll(signal) }

func (s *sandbox) Next() (unix.WaitStatus, error) {
	if s.hasEnded.Load() {
		return s.awaitSurvivors()
	}
	poll := time.NewTicker(50 * time.Millisecond)
	defer poll.Stop()
	for !s.isKilled.Load() {
		select {
		case end, isReported := <-s.tree.Ended:
			if !isReported { // The command has killed init, which ends the run.
				if err := s.Kill(); err != nil {
					return 0, err
				}
				return 0, io.EOF
			}
			s.usage = end.Usage
			s.hasEnded.Store(true)
			return end.Status, nil
		case <-poll.C:
			if s.tree.IsStopped() {
				return stoppedByTerminal, nil
			}
		}
	}
	return 0, io.EOF
}

// awaitSurvivors is Next once the command itself has ended.
func (s *sandbox) awaitSurvivors() (unix.WaitStatus, error) {
	for !s.isKilled.Load() {
		survivors, err := s.tree.List()
		if err != nil {
			return 0, err
		}
		if len(survivors) == 0 && !s.tree.IsUnsure() {
			break
		}
		time.Sleep(20 * time.Millisecond)
		if s.tree.IsStopped() {
			return stoppedByTerminal, nil
		}
	}
	return 0, io.EOF
}

// FollowStop stops cordon when the command has stopped its own job, as an editor does, so that the shell sees that.
// A stopped cordon keeps no timeout and no limit, so with one of those the job is continued instead.
func (s *sandbox) FollowStop(stop tier.Stop) (wasStopped bool, err error) {
	if tier.InForeground(s.tty) && stop.Deadline.IsZero() && !stop.HasPolledLimits {
		_ = unix.Kill(0, unix.SIGTSTP) // This returns when the shell continues the whole group.
		s.tree.ContinueInit()
		return true, nil
	}
	s.tree.ContinueInit()
	s.SignalAll(unix.SIGCONT)
	return false, nil
}

// IsAnyBusy is never sure of that on macOS.
func (*sandbox) IsAnyBusy() bool { return false }

func (s *sandbox) Survivors() (pids []int) {
	survivors, _ := s.tree.List() // Next or Kill will meet the same error.
	for _, p := range survivors {
		pids = append(pids, p.PID)
	}
	return pids
}

func (s *sandbox) Kill() error {
	defer s.isKilled.Store(true)
	return s.tree.Kill()
}
