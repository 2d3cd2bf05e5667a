package run

import (
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
	"cordon/internal/supervise/limits"
)

const (
	// linger is how long a process that outlives the command, such as the tee in >(tee log), gets to end by itself.
	// One that is still at work then, as on a slow machine, gets up to longestLinger.
	linger, longestLinger = 100 * time.Millisecond, time.Second
	// grace is the time between SIGTERM and SIGKILL.
	grace = 2 * time.Second
)

// A supervisor stands in for the command, as the caller sees it, until all of the command's processes are gone.
type supervisor struct {
	processes tier.Processes
	signals   tier.Signals
	timeout   time.Duration
	// hasPolledLimits is as in [tier.Stop].
	hasPolledLimits bool
	// halts has the reasons for which other goroutines end the run: an error, or nil for a limit.
	halts chan error

	// deadline is zero without a timeout, and endedAt until the command has ended.
	deadline, endedAt time.Time
	// alarm rings at the deadline, then when the survivors' time is up, and then when the grace is over.
	alarm *time.Timer
	// isEnding is set once the processes have been sent SIGTERM.
	isEnding bool
	// awaitsReport is set once the deadline has been put off for the report of the command's end.
	awaitsReport bool

	// status is the command's. It is death by SIGKILL unless another has been reported.
	status   unix.WaitStatus
	timedOut bool
	// survivors are the command lines of the processes that had to be ended after the command.
	survivors [][]string
}

func newSupervisor(processes tier.Processes, signals tier.Signals, view *policy.View) *supervisor {
	return &supervisor{
		processes: processes, signals: signals, timeout: view.Timeout, hasPolledLimits: limits.IsChosen(view),
		halts: make(chan error, 1), status: unix.WaitStatus(unix.SIGKILL),
	}
}

// halt has every process killed. reason is nil if that is for a limit. Any goroutine may call it; the first one counts.
func (s *supervisor) halt(reason error) {
	select {
	case s.halts <- reason:
	default:
	}
}

// A statusReport is the result of [tier.Processes.Next].
type statusReport struct {
	status unix.WaitStatus
	err    error
}

// wait returns when no process is left. After an error they have been killed.
func (s *supervisor) wait() error {
	s.alarm = time.NewTimer(s.timeout)
	defer s.alarm.Stop()
	if s.timeout == 0 {
		s.alarm.Stop()
	} else {
		s.deadline = time.Now().Add(s.timeout)
	}

	// Each report is asked for only when the one before has been dealt with, so none is in flight while cordon stops.
	reports := make(chan statusReport, 1)
	askForReport := func() {
		status, err := s.processes.Next()
		reports <- statusReport{status, err}
	}
	killAll := func(reason error) error {
		err := s.processes.Kill()
		<-reports
		return errors.Join(reason, err)
	}

	go askForReport()
	for {
		select {
		case received := <-s.signals.Term:
			s.relay(s.signals.Burst(received))
		case received := <-s.signals.Control:
			s.relay(s.signals.Burst(received))
		case received := <-s.signals.Other:
			s.relay(s.signals.Burst(received))
		case reason := <-s.halts:
			return killAll(reason)
		case <-s.alarm.C:
			if s.isEnding {
				return killAll(nil)
			}
			s.answerAlarm()
		case report := <-reports:
			err := report.err
			if err == nil {
				err = s.follow(report.status)
			}
			if err != nil {
				return s.finish(err)
			}
			go askForReport()
		}
	}
}

// finish ends wait for an error, or for io.EOF when no process is left.
func (s *supervisor) finish(err error) error {
	if !errors.Is(err, io.EOF) {
		return errors.Join(err, s.processes.Kill())
	}
	select {
	case reason := <-s.halts:
		return reason
	default:
		return nil
	}
}

func (s *supervisor) relay(burst []os.Signal) {
	for _, received := range burst {
		if signal, ok := received.(unix.Signal); ok {
			s.processes.Relay(signal)
		}
	}
}

// follow takes the news that the command has stopped or ended.
func (s *supervisor) follow(status unix.WaitStatus) error {
	if !status.Stopped() {
		s.status, s.endedAt = status, time.Now()
		if !s.isEnding {
			s.alarm.Reset(linger)
		}
		return nil
	}
	wasStopped, err := s.processes.FollowStop(tier.Stop{
		Signal: status.StopSignal(), Deadline: s.deadline, IsEnding: s.isEnding, HasPolledLimits: s.hasPolledLimits,
	})
	// The Ctrl-Z behind this stop may still be in the queue, and must not cause another.
	if wasStopped {
		s.relay(slices.DeleteFunc(s.signals.Burst(), func(received os.Signal) bool { return received == unix.SIGTSTP }))
	}
	return err
}

// answerAlarm asks the processes to end, because the time is up for the command or for those that have outlived it.
func (s *supervisor) answerAlarm() {
	hasEnded := !s.endedAt.IsZero()
	// If cordon was stopped past the deadline, the alarm can overtake the report of a command that has ended in time.
	// The wait for that report is bounded, because init may have been stopped before it could send it.
	if !hasEnded && !s.awaitsReport && s.processes.HasEnded() {
		s.awaitsReport = true
		s.alarm.Reset(longestLinger)
		return
	}
	if hasEnded && time.Since(s.endedAt) < longestLinger && s.processes.IsAnyBusy() {
		s.alarm.Reset(linger)
		return
	}
	s.isEnding, s.timedOut = true, !hasEnded
	if hasEnded {
		for _, pid := range s.processes.Survivors() {
			// A process that is exiting has no command line any more.
			if argv := commandLine(pid); len(argv) > 0 && argv[0] != "" {
				s.survivors = append(s.survivors, argv)
			}
		}
	}
	s.processes.SignalAll(unix.SIGTERM)
	s.processes.SignalAll(unix.SIGCONT) // A stopped process would not act on the SIGTERM.
	s.alarm.Reset(grace)
}
