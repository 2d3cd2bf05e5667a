package run

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
)

// The exit codes that are not the command's own.
const (
	ExitTimeout       = 124
	ExitFailure       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
	exitSignalBase    = 128
)

// A Result is how a run went.
type Result struct {
	// ExitCode is as a shell would report it, or one of cordon's own.
	ExitCode int
	// Signal is what killed the command, or 0.
	Signal unix.Signal
	// Limit names the limit that ended the run, or is empty.
	Limit string

	// Tier is empty if the command never started.
	Tier string
	// View is what the command got. It is nil if the run failed before that was known.
	View *policy.View
	// NotEnforced names the guarantees that did not hold.
	NotEnforced []string
	// Notes tell the user what the run had to do without.
	Notes []string

	// Summary is what the command was seen to do and to be refused.
	Summary event.Summary
	// Watched is set if there was a seccomp listener to see that with.
	Watched bool

	// Stdout and Stderr are set if the output was captured, and Truncated if the middle of either is missing.
	Stdout, Stderr string
	Truncated      bool

	Duration, CPU time.Duration
	MaxMemory     int64
}

// report fills in the result. It must be called only after the command's last process is gone,
// when nothing changes any more.
func (r *run) report() error {
	result, argv := &r.result, r.request.Argv
	result.setStatus(r.supervisor.status, r.supervisor.timedOut)

	findings, guardErr := r.observer.finish()
	news, heldNotes := r.observer.settle(r.view.Home)
	r.gateway.close()
	r.recorder.AddTraffic(r.gateway.Traffic.Report())
	if guardErr != nil {
		result.Limit = ""
		result.setLimit("protection")
	}
	for _, finding := range slices.Concat(findings, news, r.baseline.LeftBehind()) {
		r.recorder.Found(finding)
	}

	r.breach, r.meterErr = r.meter.Finish()
	if attempt := r.observer.tripped(); attempt != "" {
		r.recorder.Tripped(argv, attempt)
		result.setLimit(event.Tripwire)
	} else if r.breach != nil {
		r.breach.Report(r.recorder, argv)
		result.setLimit(string(r.breach.Resource))
	}
	if r.supervisor.timedOut {
		r.recorder.TimedOut(argv)
	}
	for _, survivor := range r.supervisor.survivors {
		r.recorder.Outlived(survivor)
	}

	// A whole agent's status says nothing of the many commands that it has run.
	mayBlameMasks := result.failedByItself() && !r.view.IsWholeAgent
	for _, finding := range r.observer.maskedCopies(event.ProgramOf(argv), mayBlameMasks) {
		r.recorder.Found(finding)
	}

	failed := result.ExitCode != 0
	r.sandbox.Report(r.recorder, failed)
	conditions := r.conditions()
	result.Watched = conditions.HasListener && r.view.Watch != policy.WatchOff
	result.Summary = r.recorder.Summary(result.Watched && r.view.Watch >= policy.WatchFull, failed)
	result.NotEnforced = guarantee.NotEnforced(conditions)
	result.Notes = slices.Concat(r.session.Notes, heldNotes)

	// A script that has failed after a rule refused one of its commands exits as that command would have by itself.
	wasRefused := slices.ContainsFunc(result.Summary.Denials, func(d event.Denial) bool {
		return d.Kind == event.KindCommand
	})
	if failed && wasRefused && result.Limit == "" && result.Signal == 0 {
		result.ExitCode = ExitNotExecutable
	}
	return guardErr
}

// conditions adds what the supervisor knows of the run to what the sandbox does.
func (r *run) conditions() guarantee.Conditions {
	c := r.sandbox.Conditions()
	c.IsRoot = os.Geteuid() == 0
	c.HasCgroup = r.meter.HasCgroup()
	c.Watch = r.view.Watch
	c.LogOff = !r.view.Log
	c.NoProcessLimit = r.view.Limits[policy.Pids].Amount == 0
	c.ProxyOnly = r.view.Network.IsOpen() && !r.observer.steers
	c.NoSharedSession = !r.view.Session.Ephemeral && !r.session.IsShared()
	return c
}

// setStatus takes how the command ended, by itself or after the timeout.
func (r *Result) setStatus(status unix.WaitStatus, timedOut bool) {
	r.ExitCode = status.ExitStatus()
	if status.Signaled() {
		r.Signal = status.Signal()
		r.ExitCode = exitSignalBase + int(r.Signal)
	}
	if timedOut {
		r.ExitCode, r.Limit = ExitTimeout, "timeout"
	}
}

// failedByItself is false for a command that has succeeded, and for one that was stopped, as a server is with Ctrl-C.
func (r *Result) failedByItself() bool {
	switch unix.Signal(r.ExitCode - exitSignalBase) {
	case unix.SIGHUP, unix.SIGINT, unix.SIGKILL, unix.SIGPIPE, unix.SIGTERM:
		return false
	default:
		return r.ExitCode != 0 && r.Limit == ""
	}
}

// setLimit names the limit that has ended the run, unless another came first.
func (r *Result) setLimit(name string) {
	if r.Limit == "" {
		r.ExitCode, r.Limit = exitSignalBase+int(unix.SIGKILL), name
	}
}

// setOutput takes the captures of stdout and stderr, if there are any.
func (r *Result) setOutput(captures []*capture) {
	texts := []*string{&r.Stdout, &r.Stderr}
	for i, c := range captures {
		text, truncated := c.finish()
		*texts[i] = text
		r.Truncated = r.Truncated || truncated
	}
}
