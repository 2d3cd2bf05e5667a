// Package run carries out one run, from a Spec to a Result. It is the only
// package that knows all the walls.
package run

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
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
	// Summary is what the command was seen to do and to be refused.
	Summary event.Summary
	// View is what the command got, or nil if the run ended before that was known.
	View *policy.View
	// Watched is set if there was a listener to see that with.
	Watched bool

	Stdout, Stderr string
	Truncated      bool

	Duration, CPU time.Duration
	MaxMemory     int64
	Tier          string
	NotEnforced   []string
	// Notes say where the session fell short.
	Notes []string
}

// A Sandbox is one run. It ends with either Run or Abandon.
type Sandbox interface {
	// Run confines argv to spec and waits until its last process is gone, relaying
	// this process's signals meanwhile. The Result is set with an error too.
	Run(spec *policy.Spec, argv []string, hooks Hooks) (Result, error)
	// Abandon ends one in which nothing is to run.
	Abandon() error
}

// Hooks are the caller's part in a run.
type Hooks struct {
	// Announce is told the tier. The command starts only if it has succeeded.
	Announce func(tier string) error
	// Explain is for the [recorder.Ledger], and may be nil.
	Explain func(event.Denial, *policy.View) string
}

// Output says where the command's stdout and stderr go.
type Output uint8

// The places for output.
const (
	Inherited Output = iota
	Captured         // to the Result
	OnStderr         // both, leaving stdout to cordon
)

const (
	// linger lets a process that outlives the command, such as >(tee log), end by itself.
	// On a slow machine it may still be at work then, and gets up to longestLinger.
	linger, longestLinger = 100 * time.Millisecond, time.Second
	// grace is the time between SIGTERM and SIGKILL.
	grace = 2 * time.Second
)

func explainExec(spec *policy.View, name string, errno unix.Errno) (int, error) {
	code, err := ExitNotExecutable, fmt.Errorf("%s: cannot execute: %w", name, errno)
	if errno == unix.ENOENT {
		code, err = ExitNotFound, fmt.Errorf("%s: command not found", name)
	}
	switch path, visible := lookUp(spec, name); {
	case path != "" && !visible:
		short := hostfs.Shorten(path, spec.Home)
		return code, hint.Wrap(err, short+" exists but is hidden; allow it with --read "+short)
	case path != "" && errno == unix.ENOENT:
		return code, hint.Wrap(err, "the file is there, but its interpreter is missing or hidden")
	}
	return code, err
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

// setLimit takes the name of one that ended the run, unless another came first.
func (r *Result) setLimit(name string) {
	if name != "" && r.Limit == "" {
		r.ExitCode, r.Limit = exitSignalBase+int(unix.SIGKILL), name
	}
}

func (r *Result) setOutput(captures []*capture) {
	for i, text := range []*string{&r.Stdout, &r.Stderr}[:len(captures)] {
		var truncated bool
		*text, truncated = captures[i].finish()
		r.Truncated = r.Truncated || truncated
	}
}
