package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/run"
)

// A record is one run's two entries in the log.
type record struct {
	audit.Start
	spec *policy.Spec
	// log is nil until the start has been written.
	log   *audit.Log
	begun bool
}

func newID() string { return fmt.Sprintf("%016x", rand.Uint64()) } //nolint:gosec // a label, not a secret

func (o *options) newRecord(spec *policy.Spec, argv []string) *record {
	return &record{spec: spec, Start: audit.Start{
		ID: newID(), Time: time.Now().UTC(), UID: os.Geteuid(), Dir: spec.Dir, Workspace: spec.Workspace, Session: spec.Session.Name,
		Argv: argv, Labels: o.labels, Review: spec.Review,
	}}
}

func (r *record) begin(tier policy.Tier) error {
	if r.begun || !r.spec.Log {
		return nil
	}
	r.begun, r.Tier = true, string(tier)
	if len(r.spec.Rules) > 0 {
		r.Policy = r.spec.Digest()
	}
	if account, err := user.Current(); err == nil {
		r.User = account.Username
	}
	log, err := audit.Begin(r.spec, r.Start)
	if err != nil {
		return r.unwritable(err)
	}
	r.log = log
	return nil
}

// finish records the end of a run. Its error is to be reported beside failure, which may be nil.
func (r *record) finish(result run.Result, failure error) error {
	err := r.end(result, failure)
	if err == nil && session.IsDiskFull(r.spec.StateDir, failure) {
		state := hostfs.Shorten(r.spec.StateDir, r.spec.Home)
		return &policy.Error{Cause: "the disk that holds " + state + " is full", Hint: session.FreeSpaceHint}
	}
	return err
}

func (r *record) end(result run.Result, failure error) error {
	if err := r.begin(""); err != nil || r.log == nil {
		return err
	}
	end := audit.End{
		ExitCode: result.ExitCode, Signal: orNull(signalName(result.Signal)), Limit: orNull(result.Limit),
		DurationMS: result.Duration.Milliseconds(), CPUMS: result.CPU.Milliseconds(), MaxMemoryBytes: result.MaxMemory,
		NotEnforced: append([]string{}, result.NotEnforced...), Summary: result.Summary,
	}
	if mistake, ok := errors.AsType[*policy.Error](failure); ok && mistake.Origin.Line > 0 {
		// The cause may quote the file, and that may be anything.
		end.Error = "a mistake in " + mistake.Origin.String()
	} else if failure != nil {
		end.Error = failure.Error()
	}
	if err := r.log.Finish(end); err != nil {
		return r.unwritable(err)
	}
	return nil
}

func (r *record) unwritable(err error) error {
	hint := "make it writable, move it with XDG_STATE_HOME, or write log = false under [record] in your policy"
	if session.IsDiskFull(r.spec.StateDir, err) {
		hint = session.FreeSpaceHint
	}
	return &policy.Error{
		Cause: "cannot write the log in " + hostfs.Shorten(audit.Folder(r.spec), r.spec.Home) + ": " + err.Error(),
		Hint:  hint,
	}
}

func (r *record) whereToLook() string {
	if r.log == nil {
		return "--json lists them"
	}
	return "see cordon log show " + r.ID
}

// refuse records a run that never got a policy.
func (o *options) refuse(argv []string, cause error) outcome {
	end := outcome{Result: run.Result{ExitCode: run.ExitFailure}, id: newID(), err: cause}
	// Without a sketch there is no home to keep a log in, and the cause says so.
	if sketch, err := o.sketch(); err == nil && len(argv) > 0 {
		record := o.newRecord(sketch, argv)
		end.id, end.err = record.ID, errors.Join(cause, record.finish(end.Result, cause))
	}
	return end
}

// labels are the values of --label.
type labels map[string]string

func (l *labels) String() string {
	var pairs []string
	for key, value := range *l {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

func (l *labels) Type() string { return "string" }

func (l *labels) Set(pair string) error {
	const most, longest = 32, 1024
	key, value, ok := strings.Cut(pair, "=")
	switch {
	case !ok || key == "":
		return errors.New("write KEY=VALUE, as in agent=claude")
	case len(pair) > longest || len(*l) == most:
		return fmt.Errorf("a run takes at most %d labels of %d bytes", most, longest)
	case *l == nil:
		*l = labels{}
	}
	(*l)[key] = value
	return nil
}
