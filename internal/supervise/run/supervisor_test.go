package run

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

func exited(code int) unix.WaitStatus              { return unix.WaitStatus(code << 8) }
func killedBy(signal unix.Signal) unix.WaitStatus  { return unix.WaitStatus(signal) }
func stoppedBy(signal unix.Signal) unix.WaitStatus { return unix.WaitStatus(signal<<8 | 0x7f) }

// fakeProcesses stand for a command. They note what the supervisor does to them, and when.
type fakeProcesses struct {
	tier.Processes
	began time.Time
	// reports are the results of Next. Closing the channel says that no process is left.
	reports chan statusReport
	signals tier.Signals
	// isReaped is the result of HasEnded.
	isReaped bool
	// busyFor is how long after the start a process is still at work.
	busyFor   time.Duration
	survivors []int
	onStop    func(tier.Stop) (bool, error)
	killErr   error
	log       []string
}

func (p *fakeProcesses) note(what string) {
	p.log = append(p.log, fmt.Sprint(time.Since(p.began), " ", what))
}

func (p *fakeProcesses) Relay(signal unix.Signal)     { p.note("relay " + unix.SignalName(signal)) }
func (p *fakeProcesses) SignalAll(signal unix.Signal) { p.note(unix.SignalName(signal)) }
func (p *fakeProcesses) IsAnyBusy() bool              { return time.Since(p.began) < p.busyFor }
func (p *fakeProcesses) HasEnded() bool               { return p.isReaped }
func (p *fakeProcesses) Survivors() []int             { return p.survivors }

func (p *fakeProcesses) FollowStop(stop tier.Stop) (bool, error) { return p.onStop(stop) }

func (p *fakeProcesses) Next() (unix.WaitStatus, error) {
	report, isOpen := <-p.reports
	if !isOpen {
		return 0, io.EOF
	}
	return report.status, report.err
}

func (p *fakeProcesses) Kill() error {
	p.note("kill")
	close(p.reports)
	return p.killErr
}

// reportAfter has the command stop or end after a while.
func (p *fakeProcesses) reportAfter(delay time.Duration, status unix.WaitStatus) {
	time.AfterFunc(delay, func() { p.reports <- statusReport{status: status} })
}

func (p *fakeProcesses) allGoneAfter(delay time.Duration) {
	time.AfterFunc(delay, func() { close(p.reports) })
}

// An outcome is what a test expects of a supervised command.
type outcome struct {
	code   int
	signal unix.Signal
	limit  string
	err    error
	log    []string
}

// superviseFakes runs the loop on a fake clock, once script has arranged what the processes will do.
func superviseFakes(t *testing.T, timeout time.Duration, script func(*fakeProcesses, *supervisor), want outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &fakeProcesses{began: time.Now(), reports: make(chan statusReport, 1), signals: tier.NewSignals()}
		s := newSupervisor(p, p.signals, policy.NewView(&policy.Spec{Timeout: timeout}))
		script(p, s)
		if err := s.wait(); !errors.Is(err, want.err) {
			t.Errorf("got the error %v, want %v", err, want.err)
		}
		var got Result
		got.setStatus(s.status, s.timedOut)
		if got.ExitCode != want.code || got.Signal != want.signal || got.Limit != want.limit {
			t.Errorf("got exit code %d, signal %d and limit %q; want %+v", got.ExitCode, got.Signal, got.Limit, want)
		}
		if !slices.Equal(p.log, want.log) {
			t.Errorf("the supervisor did %q, want %q", p.log, want.log)
		}
	})
}

func TestTheCommandsOwnEndIsPassedOn(t *testing.T) {
	for status, want := range map[unix.WaitStatus]outcome{
		exited(0):              {},
		exited(3):              {code: 3},
		killedBy(unix.SIGSEGV): {code: 139, signal: unix.SIGSEGV},
	} {
		superviseFakes(t, 0, func(p *fakeProcesses, _ *supervisor) {
			p.reportAfter(time.Hour, status)
			p.allGoneAfter(time.Hour + time.Millisecond)
		}, want)
	}
}

func TestACommandThatVanishesCountsAsKilled(t *testing.T) {
	superviseFakes(t, 0, func(p *fakeProcesses, _ *supervisor) { p.allGoneAfter(time.Second) },
		outcome{code: 137, signal: unix.SIGKILL})
}

func TestTheTimeoutSendsSIGTERMAndThenKills(t *testing.T) {
	superviseFakes(t, time.Minute, func(p *fakeProcesses, _ *supervisor) { p.busyFor = time.Hour }, outcome{
		code: ExitTimeout, signal: unix.SIGKILL, limit: "timeout",
		log: []string{"1m0s SIGTERM", "1m0s SIGCONT", "1m2s kill"},
	})
}

func TestACleanExitAfterTheTimeoutIsStillATimeout(t *testing.T) {
	// The command's end must neither shorten nor lengthen the time that the other processes have.
	superviseFakes(t, time.Minute, func(p *fakeProcesses, _ *supervisor) { p.reportAfter(61*time.Second, exited(0)) },
		outcome{code: ExitTimeout, limit: "timeout", log: []string{"1m0s SIGTERM", "1m0s SIGCONT", "1m2s kill"}})
}

func TestAnEndWhoseReportTheAlarmOvertakesIsNoTimeout(t *testing.T) {
	superviseFakes(t, time.Minute, func(p *fakeProcesses, _ *supervisor) {
		p.isReaped = true
		p.reportAfter(time.Minute+time.Millisecond, exited(3))
		p.allGoneAfter(time.Minute + 2*time.Millisecond)
	}, outcome{code: 3})
}

func TestAReportThatNeverComesDoesNotLiftTheTimeout(t *testing.T) {
	superviseFakes(t, time.Minute, func(p *fakeProcesses, _ *supervisor) { p.isReaped = true }, outcome{
		code: ExitTimeout, signal: unix.SIGKILL, limit: "timeout",
		log: []string{"1m1s SIGTERM", "1m1s SIGCONT", "1m3s kill"},
	})
}

func TestSurvivorsGetAMomentToEnd(t *testing.T) {
	for busyFor, log := range map[time.Duration][]string{
		0:                      {"100ms SIGTERM", "100ms SIGCONT", "2.1s kill"},
		250 * time.Millisecond: {"300ms SIGTERM", "300ms SIGCONT", "2.3s kill"},
		time.Hour:              {"1s SIGTERM", "1s SIGCONT", "3s kill"},
	} {
		// The command has ended in time, so the timeout that passes meanwhile does not count.
		superviseFakes(t, 50*time.Millisecond, func(p *fakeProcesses, _ *supervisor) {
			p.busyFor = busyFor
			p.reportAfter(0, exited(3))
		}, outcome{code: 3, log: log})
	}
}

func TestSurvivorsAreNamed(t *testing.T) {
	const noProcess = 1 << 30
	var supervised *supervisor
	superviseFakes(t, 0, func(p *fakeProcesses, s *supervisor) {
		supervised = s
		p.survivors = []int{noProcess, os.Getpid()}
		p.reportAfter(0, exited(0))
		p.allGoneAfter(time.Second)
	}, outcome{log: []string{"100ms SIGTERM", "100ms SIGCONT"}})
	if got := supervised.survivors; len(got) != 1 || !strings.HasSuffix(got[0][0], ".test") {
		t.Errorf("got %q", got)
	}
}

func TestSignalsAreRelayedAndEndNothingThemselves(t *testing.T) {
	superviseFakes(t, 0, func(p *fakeProcesses, _ *supervisor) {
		p.signals.Control <- unix.SIGINT
		time.AfterFunc(time.Second, func() { p.signals.Term <- unix.SIGTERM })
		p.reportAfter(time.Hour, exited(0))
		p.allGoneAfter(time.Hour + time.Millisecond)
	}, outcome{log: []string{"0s relay SIGINT", "1s relay SIGTERM"}})
}

func TestOneCtrlZStopsTheJobOnce(t *testing.T) {
	superviseFakes(t, time.Hour, func(p *fakeProcesses, _ *supervisor) {
		p.onStop = func(stop tier.Stop) (bool, error) {
			p.note(fmt.Sprint("follow ", unix.SignalName(stop.Signal), " until ", stop.Deadline.Sub(p.began)))
			p.signals.Control <- unix.SIGTSTP
			p.signals.Other <- unix.SIGWINCH
			return true, nil
		}
		p.reportAfter(time.Second, stoppedBy(unix.SIGTSTP))
		p.reportAfter(time.Minute, exited(0))
		p.allGoneAfter(time.Minute + time.Millisecond)
	}, outcome{log: []string{"1s follow SIGTSTP until 1h0m0s", "1s relay SIGWINCH"}})
}

func TestEveryFailureKillsAtOnceAndIsReported(t *testing.T) {
	for name, script := range map[string]func(*fakeProcesses, *supervisor){
		"a halt, of which the first counts": func(_ *fakeProcesses, s *supervisor) {
			s.halt(unix.EIO)
			s.halt(unix.EPERM)
		},
		"a kill that fails": func(p *fakeProcesses, s *supervisor) {
			p.killErr = unix.EIO
			s.halt(nil)
		},
		"a report that cannot be read": func(p *fakeProcesses, _ *supervisor) {
			p.reports <- statusReport{err: unix.EIO}
		},
		"a stop that cannot be followed": func(p *fakeProcesses, _ *supervisor) {
			p.onStop = func(tier.Stop) (bool, error) { return false, unix.EIO }
			p.reportAfter(0, stoppedBy(unix.SIGTSTP))
		},
	} {
		t.Run(name, func(t *testing.T) {
			superviseFakes(t, 0, script,
				outcome{code: 137, signal: unix.SIGKILL, err: unix.EIO, log: []string{"0s kill"}})
		})
	}
}

func TestAHaltThatComesWithTheEndIsNotLost(t *testing.T) {
	s := newSupervisor(&fakeProcesses{}, tier.Signals{}, policy.NewView(&policy.Spec{}))
	s.halt(unix.EIO)
	if err := s.finish(io.EOF); !errors.Is(err, unix.EIO) {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstLimitIsTheOneReported(t *testing.T) {
	var result Result
	result.setStatus(exited(0), false)
	result.setLimit("memory")
	result.setLimit("disk")
	if result.ExitCode != 137 || result.Limit != "memory" {
		t.Errorf("got exit code %d and limit %q", result.ExitCode, result.Limit)
	}
}
