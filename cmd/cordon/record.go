package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/run"
)

// A record writes one run to the log. The first entry is written before the command starts, so that the run is in the
// log even if cordon is killed. The second says how it ended.
type record struct {
	audit.Start
	spec *policy.Spec
	// begun is set once cordon has tried to write the first entry. log is nil unless that succeeded.
	begun bool
	log   *audit.Log
}

func newRunID() string { return fmt.Sprintf("%016x", rand.Uint64()) } //nolint:gosec // An id is no secret.

func (o *options) newRecord(spec *policy.Spec, argv []string) *record {
	return &record{spec: spec, Start: audit.Start{
		ID:        newRunID(),
		Time:      time.Now().UTC(),
		UID:       os.Geteuid(),
		Dir:       spec.Dir,
		Workspace: spec.Workspace,
		Session:   spec.Session.Name,
		Argv:      argv,
		Labels:    o.labels,
		Review:    spec.Review,
	}}
}

// begin writes the first entry, unless the policy turns the log off. Later calls do nothing.
func (r *record) begin(tier policy.Tier) error {
	if r.begun || !r.spec.Log {
		return nil
	}
	r.begun = true
	r.Tier = string(tier)
	if isFullyLoaded := len(r.spec.Rules) > 0; isFullyLoaded {
		r.Policy = r.spec.Digest()
	}
	if account, err := user.Current(); err == nil {
		r.User = account.Username
	}
	log, err := audit.Begin(r.spec, r.Start)
	if err != nil {
		return r.writeError(err)
	}
	r.log = log
	return nil
}

// finish writes the second entry. failure is cordon's own error in the run, or nil.
// The error that finish returns is to be reported in addition to failure.
func (r *record) finish(result run.Result, failure error) error {
	// A run that failed before it had a tier has no first entry yet.
	if err := r.begin(""); err != nil {
		return err
	}
	if r.log != nil {
		if err := r.log.Finish(endEntry(result, failure)); err != nil {
			return r.writeError(err)
		}
	}
	// The log's entries may still fit on a disk that is too full for the session.
	if session.IsDiskFull(r.spec.StateDir, failure) {
		state := hostfs.Shorten(r.spec.StateDir, r.spec.Home)
		return &policy.Error{Cause: "the disk that holds " + state + " is full", Hint: session.FreeSpaceHint}
	}
	return nil
}

func endEntry(result run.Result, failure error) audit.End {
	end := audit.End{
		ExitCode:       result.ExitCode,
		Signal:         orNull(signalName(result.Signal)),
		Limit:          orNull(result.Limit),
		DurationMS:     result.Duration.Milliseconds(),
		CPUMS:          result.CPU.Milliseconds(),
		MaxMemoryBytes: result.MaxMemory,
		NotEnforced:    append([]string{}, result.NotEnforced...),
		Summary:        result.Summary,
	}
	if mistake, ok := errors.AsType[*policy.Error](failure); ok && mistake.Origin.Line > 0 {
		// The message may quote the policy file, which may hold a secret. So only the place is logged.
		end.Error = "a mistake in " + mistake.Origin.String()
	} else if failure != nil {
		end.Error = failure.Error()
	}
	return end
}

func (r *record) writeError(err error) error {
	hint := "make it writable, move it with XDG_STATE_HOME, or write log = false under [record] in your policy"
	if session.IsDiskFull(r.spec.StateDir, err) {
		hint = session.FreeSpaceHint
	}
	return &policy.Error{Cause: "cannot write the log in " + logDirName(r.spec) + ": " + err.Error(), Hint: hint}
}

// whereToLook tells the user how to see the denials for which the notes have no room.
func (r *record) whereToLook() string {
	if r.log == nil {
		return "--json lists them"
	}
	return "see cordon log show " + r.ID
}

// recordFailure logs a run that failed before it had a complete policy.
func (o *options) recordFailure(argv []string, cause error) outcome {
	result := run.Result{ExitCode: run.ExitFailure}
	sketch, err := o.sketch()
	if err != nil || len(argv) == 0 {
		// Either there is no command to log, or cordon cannot tell where the log is, which cause then says too.
		return outcome{Result: result, id: newRunID(), err: cause}
	}
	record := o.newRecord(sketch, argv)
	logErr := record.finish(result, cause)
	return outcome{Result: result, id: record.ID, err: errors.Join(cause, logErr)}
}

// recordRefusal logs a command that a [commands] rule has kept from starting.
func (o *options) recordRefusal(spec *policy.Spec, argv []string, refusal *commandRefusal) outcome {
	result := refusedResult(refusal.Denial)
	cause := usageError(refusal.Error(), refusal.hint)
	record := o.newRecord(spec, argv)
	logErr := record.finish(result, cause)
	return outcome{Result: result, id: record.ID, spec: spec, notes: spec.Notes, err: errors.Join(cause, logErr)}
}

// refusedResult returns the result of a run in which nothing happened but one denial.
func refusedResult(denial event.Denial) run.Result {
	return run.Result{ExitCode: run.ExitNotExecutable, Summary: recorder.Only(denial)}
}
