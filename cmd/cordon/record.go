package main

import (
	"errors"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/front/record"
	"cordon/internal/supervise/run"
)

// recordFailure logs a run that failed before it had a complete policy.
func (o *options) recordFailure(argv []string, cause error) outcome {
	result := run.Result{ExitCode: run.ExitFailure}
	sketch, err := o.sketch()
	if err != nil || len(argv) == 0 {
		// Either there is no command to log, or cordon cannot tell where the log is, which cause then says too.
		return outcome{Result: result, id: record.NewID(), err: cause}
	}
	rec := record.New(sketch, argv, o.labels)
	logErr := rec.Finish(result, cause)
	return outcome{Result: result, id: rec.ID, err: errors.Join(cause, logErr)}
}

// recordDenial logs a run in which nothing happened but one denial. cause is the error for the user, or nil.
func (o *options) recordDenial(spec *policy.Spec, argv []string, denial event.Denial, cause error) outcome {
	result := run.Result{ExitCode: run.ExitNotExecutable, Summary: recorder.Only(denial)}
	rec := record.New(spec, argv, o.labels)
	logErr := rec.Finish(result, cause)
	return outcome{Result: result, id: rec.ID, spec: spec, notes: spec.Notes, err: errors.Join(cause, logErr)}
}
