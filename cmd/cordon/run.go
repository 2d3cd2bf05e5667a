package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
	"cordon/internal/explain/recorder"
	"cordon/internal/front/review"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// An outcome is all that is to be told of a run.
type outcome struct {
	run.Result
	id string
	// spec is nil if the policy could not be loaded.
	spec  *policy.Spec
	notes []string
	err   error
}

// run confines one command, and ends as the command did.
func (o *options) run(words []string) int { return o.finish(o.confine(words)) }

// confine runs one command and records it.
func (o *options) confine(words []string) outcome {
	if o.shell != "" && !o.script {
		return o.refuse(words, usageError("--shell names the shell for a script, and there is none", "add -c SCRIPT"))
	}
	began := time.Now()
	o.request.Environ = os.Environ()
	spec, err := loader.LoadForRun(o.request)
	if err == nil && o.furnish != nil {
		err = o.furnish(spec)
	}
	if err != nil {
		return o.refuse(o.argv(nil, words), err)
	}
	admitted, err := o.admit(spec, o.argv(spec, words))
	if refused, ok := errors.AsType[*commandRefusal](err); ok {
		return o.turnDown(spec, admitted.argv, refused)
	}
	if err != nil {
		return o.refuse(admitted.argv, err)
	}
	spec = admitted.spec
	if o.learning {
		spec.Watch = policy.WatchReads
	}
	end := outcome{spec: spec, notes: slices.Concat(spec.Notes, descriptorNotes(words))}
	if !o.json {
		o.printNotes(end.notes)
		end.notes = nil
	}

	record := o.newRecord(spec, admitted.argv)
	record.Approval = admitted.approval
	end.Result, end.err = run.Run(spec, run.Request{
		Argv:        admitted.argv,
		Output:      o.output(),
		Began:       began,
		NewRecorder: o.newRecorder,
		Announce:    record.begin,
		EnterReview: func() (run.Review, error) { return review.Enter(spec) },
	})
	end.id = record.ID
	end.err = errors.Join(end.err, record.finish(end.Result, end.err))

	end.notes = append(end.notes, end.Notes...)
	denials := end.Summary.Denials
	if o.learning || o.quiet && !o.json {
		denials = slices.DeleteFunc(slices.Clone(denials), func(d event.Denial) bool { return d.Kind != event.KindProtect })
	}
	end.notes = append(end.notes, notes.Notes(denials, end.View, record.whereToLook())...)
	if end.ExitCode != 0 {
		end.notes = append(end.notes, notes.Failures(end.Summary.Connections)...)
	}
	return end
}

// newRecorder is [run.Request.NewRecorder].
func (o *options) newRecorder(view *policy.View, store event.Store) run.Recorder {
	r := recorder.New(view)
	r.UseStore(store)
	// A whole agent's run lasts for hours, and its model cannot wait for the notes at the end.
	if o.furnish != nil {
		r.Explain = func(d event.Denial) string { return line("note", notes.Notes([]event.Denial{d}, view, "")[0]) }
	}
	return r
}

func (o *options) output() run.Output {
	switch {
	case o.json:
		return run.Captured
	case o.learning:
		return run.OnStderr
	}
	return run.Inherited
}

func (o *options) argv(spec *policy.Spec, words []string) []string {
	if !o.script {
		return words
	}
	shell := o.shell
	if shell == "" && spec != nil {
		shell = run.Shell(spec)
	}
	return slices.Concat([]string{cmp.Or(shell, "bash"), "-c"}, words)
}

// finish reports a run, and returns its exit status unless a signal stands for that.
func (o *options) finish(end outcome) int {
	if o.json {
		if err := printJSON(end); err != nil {
			printError(fmt.Errorf("cannot print the result: %w", err))
			return max(end.ExitCode, 1) // not 125, which says that the command did not start
		}
	} else if o.printNotes(end.notes); end.err != nil {
		printError(end.err)
	}
	if end.Signal != 0 && end.Limit == "" {
		run.Die(end.Signal)
	}
	return end.ExitCode
}

// descriptorNotes explains why the caller's own <(…) is about to fail.
func descriptorNotes(words []string) []string {
	for _, word := range words {
		number := strings.TrimPrefix(strings.TrimPrefix(word, "/dev/fd/"), "/proc/self/fd/")
		if fd, err := strconv.Atoi(number); err == nil && fd > 2 && number != word {
			return []string{word + " is closed, as the command inherits only stdin, stdout and stderr; write <(…) inside a -c script"}
		}
	}
	return nil
}
