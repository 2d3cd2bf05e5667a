package sandbox

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
	"cordon/internal/spawn"
)

// The exit codes that are not the command's own.
const (
	ExitTimeout       = 124
	ExitFailure       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
	exitSignalBase    = 128
)

// A Command is what to run.
type Command struct {
	Argv []string
	// Capture collects stdout and stderr in the Result.
	Capture bool
}

// A Result is how a run went.
type Result struct {
	// ExitCode is as a shell would report it, or one of cordon's own.
	ExitCode int
	// Signal is what killed the command, or 0.
	Signal unix.Signal
	// Limit names the limit that ended the run, or is empty.
	Limit string
	// EndedOthers is set if processes outlived the command and had to be ended.
	EndedOthers bool

	Stdout, Stderr string
	Truncated      bool

	Duration    time.Duration
	MaxMemory   int64
	Tier        string
	NotEnforced []string
}

// A HintedError is an error with advice on what to do about it.
type HintedError struct {
	error
	Hint string
}

func (e *HintedError) Unwrap() error { return e.error }

// Run confines command to spec and waits until its last process is gone. It
// relays this process's signals meanwhile. The Result is set with an error too.
func Run(spec *policy.Spec, command Command) (result Result, err error) {
	started := time.Now()
	result.ExitCode = ExitFailure
	defer func() { result.Duration = time.Since(started) }()

	c, err := observeCaller()
	if err != nil {
		return result, err
	}
	defer c.terminal.close()
	if command.Capture {
		for i, text := range []*string{&result.Stdout, &result.Stderr} {
			output, err := newCapture()
			if err != nil {
				return result, err
			}
			c.streams[1+i] = stream{from: int(output.writer.Fd())}
			defer func() {
				var truncated bool
				*text, truncated = output.finish()
				result.Truncated = result.Truncated || truncated
			}()
		}
	}
	plan, err := c.plan(spec, command.Argv)
	if err != nil {
		return result, err
	}
	tree, err := spawn.Start(plan)
	if err != nil {
		return result, err
	}

	s := newSupervisor(tree, c.terminal)
	if err = tree.Started(); err == nil {
		result.Tier, result.NotEnforced = tierFull, c.notEnforced()
		err = s.wait(spec.Timeout)
	}
	var closeErr error
	result.MaxMemory, closeErr = tree.Close()
	if execErr, ok := errors.AsType[*spawn.ExecError](err); ok {
		result.ExitCode, err = explainExec(spec, command.Argv[0], execErr.Errno)
		return result, err
	}
	if err = errors.Join(adviseOnNamespaces(err, plan), closeErr); err == nil {
		s.report(&result)
	}
	return result, err
}

func (s *supervisor) report(result *Result) {
	result.ExitCode, result.EndedOthers = s.status.ExitStatus(), s.endedOthers
	if s.status.Signaled() {
		result.Signal = s.status.Signal()
		result.ExitCode = exitSignalBase + int(result.Signal)
	}
	if s.timedOut {
		result.ExitCode, result.Limit = ExitTimeout, "timeout"
	}
}

func explainExec(spec *policy.Spec, name string, errno unix.Errno) (int, error) {
	code, err := ExitNotExecutable, fmt.Errorf("%s: cannot execute: %w", name, errno)
	if errno == unix.ENOENT {
		code, err = ExitNotFound, fmt.Errorf("%s: command not found", name)
	}
	switch path, visible := lookUp(spec, name); {
	case path != "" && !visible:
		short := policy.Shorten(path, spec.Home)
		return code, &HintedError{err, short + " exists but is hidden; allow it with --read " + short}
	case path != "" && errno == unix.ENOENT:
		return code, &HintedError{err, "the file is there, but its interpreter is missing or hidden"}
	}
	return code, err
}

// adviseOnNamespaces adds advice to a failure to get namespaces. Some systems
// refuse the user namespace, and others the first use of its capabilities.
func adviseOnNamespaces(err error, plan *spawn.Plan) error {
	if stepErr, ok := errors.AsType[*spawn.StepError](err); ok {
		for _, step := range plan.Enter {
			if step.Purpose == stepErr.Step.Purpose {
				return &HintedError{err, "cordon needs unprivileged user namespaces, which stock Ubuntu 24.04, most containers and cordon itself withhold"}
			}
		}
	}
	return err
}

// Die ends this process by the signal that ended the command, so that the
// caller sees what it would have seen bare. It returns only if that fails.
func Die(signal unix.Signal) { _ = spawn.Raise(signal) }
