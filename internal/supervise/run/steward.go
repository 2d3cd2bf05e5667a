package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/macinit"
	"cordon/internal/explain/recorder"
	"cordon/internal/supervise/limits"
)

// A steward is the seatbelt tier's supervisor.
//
// On a terminal the command stays in cordon's process group, and so gets Ctrl-C and Ctrl-Z as it would bare.
// Otherwise it has a group of its own.
type steward struct {
	spec *policy.View
	// terminal is -1 if there is none.
	terminal int
	signals  chan os.Signal

	tree  *macinit.Tree
	tally *limits.Tally
	// end is death by SIGKILL until the keeper reports another.
	end      macinit.End
	timedOut bool
	breach   *limits.Breach
	outlived []proc.Process
}

func newSteward(spec *policy.View) *steward {
	s := &steward{spec: spec, signals: make(chan os.Signal, 16), end: macinit.End{Status: unix.WaitStatus(unix.SIGKILL)}}
	s.terminal, _ = unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	signal.Notify(s.signals, macinit.Relayed()...)
	return s
}

func (s *steward) close() { _ = unix.Close(s.terminal) }

func (s *steward) inForeground() bool { return foregroundOf(s.terminal) == unix.Getpgrp() }

// attend returns when no process is left.
func (s *steward) attend(tree *macinit.Tree, tally *limits.Tally) error {
	s.tree, s.tally = tree, tally
	running, stop := context.WithCancel(context.Background())
	full := make(chan *limits.Breach, 1)
	go func() {
		defer close(full)
		if breach := tally.WatchDisk(running); breach != nil {
			full <- breach
			return
		}
		<-running.Done()
	}()
	err := s.wait(full)
	err = cmp.Or(err, tree.Kill())
	stop()
	s.breach = cmp.Or(s.breach, <-full)
	return err
}

// wait returns when whatever is left must be killed.
func (s *steward) wait(full <-chan *limits.Breach) error {
	var alarm <-chan time.Time
	if s.spec.Timeout != 0 {
		alarm = time.After(s.spec.Timeout)
	}
	ends, poll, isTerminating := s.tree.Ended, time.NewTimer(s.tally.Pause()), false
	for {
		select {
		case received := <-s.signals:
			number, _ := received.(unix.Signal)
			if isTerminals := number == unix.SIGINT || number == unix.SIGQUIT || number == unix.SIGWINCH; !isTerminals || !s.inForeground() {
				s.tree.Relay(number)
			}
		case s.breach = <-full:
			return nil
		case end, isReported := <-ends:
			if !isReported {
				return nil
			}
			if s.end, ends = end, nil; !isTerminating {
				alarm = time.After(linger)
			}
			poll.Reset(0)
		case <-alarm:
			if isTerminating {
				return nil
			}
			if isTerminating, s.timedOut, alarm = true, ends != nil, time.After(grace); !s.timedOut {
				s.outlived, _ = s.tree.Census() // the next poll meets the same error
			}
			_, _ = s.tree.SignalAll(unix.SIGTERM)
			_, _ = s.tree.SignalAll(unix.SIGCONT)
		case <-poll.C:
			s.followStop()
			processes, err := s.tree.Census()
			if err != nil || len(processes) == 0 && ends == nil && !s.tree.IsUnsure {
				return err
			}
			if s.breach, err = s.tally.Check(processes); err != nil && limits.IsChosen(s.spec) {
				return fmt.Errorf("the command was ended, as its limits could not be kept: %w", err)
			} else if s.breach != nil {
				return nil
			}
			poll.Reset(s.tally.Pause())
		}
	}
}

// followStop stops cordon when the command has stopped its own job, as an editor does, so that the shell sees that.
// A stopped cordon keeps no limit, so with one that was chosen the job just goes on.
func (s *steward) followStop() {
	switch {
	case !s.tree.IsStopped():
	case s.inForeground() && s.spec.Timeout == 0 && !limits.IsChosen(s.spec):
		_ = unix.Kill(0, unix.SIGTSTP) // the shell continues the whole group
		s.tree.ContinueKeeper()
	default:
		s.tree.ContinueKeeper()
		_, _ = s.tree.SignalAll(unix.SIGCONT) // the census after this meets the same error
	}
}

func (s *steward) report(result *Result, account *recorder.Recorder, argv []string) {
	result.setStatus(s.end.Status, s.timedOut)
	result.MaxMemory = max(s.tally.PeakMemory, s.end.Usage.Maxrss*proc.RusageUnit)
	result.CPU = max(s.tally.CPU(), time.Duration(s.end.Usage.Utime.Nano()+s.end.Usage.Stime.Nano()))
	if s.breach != nil {
		s.breach.Enter(account, argv)
		result.setLimit(string(s.breach.Resource))
	}
	if s.timedOut {
		account.TimedOut(argv)
	}
	for _, p := range s.outlived {
		account.Outlived([]string{p.Name})
	}
}
