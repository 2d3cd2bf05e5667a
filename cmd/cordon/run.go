package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
	"cordon/internal/explain/recorder"
	"cordon/internal/front/admission"
	"cordon/internal/front/agent"
	"cordon/internal/front/outside"
	"cordon/internal/front/question"
	"cordon/internal/front/record"
	"cordon/internal/front/review"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// An outcome is everything that the user is told when a run is over.
type outcome struct {
	run.Result
	// id names the run in the log.
	id string
	// spec is nil if the policy could not be loaded.
	spec *policy.Spec
	// notes holds those that have not been printed yet.
	notes []string
	// err is cordon's own failure or refusal. A command that exits with an error does not set it.
	err error
}

// run confines one command, reports on it, and returns cordon's exit status.
func (o *options) run(words []string) int { return o.finish(o.confine(words)) }

// confine runs one command in the sandbox, and writes the run to the log. Every command that cordon confines comes
// through here, whether a person, an agent's shell or the MCP server has asked for it.
// The caller's warnings are printed with the policy's.
func (o *options) confine(words []string, warnings ...string) outcome {
	if o.shell != "" && !o.script {
		err := usageError("--shell names the shell for a script, and there is none", "add -c SCRIPT")
		return o.recordFailure(words, err)
	}
	began := time.Now()

	// The policy files and the flags become a Spec, which nothing changes afterwards.
	spec, err := o.loadForRun()
	if err != nil {
		return o.recordFailure(o.argv(nil, words), err)
	}

	// The [commands] rules may refuse the command. An approved command gets another Spec, with the approval's grants.
	caller := admission.Caller{Request: o.requestHere(), IsScript: o.script, IsAgent: o.forAgent}
	command, err := caller.Admit(spec, o.argv(spec, words))
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		return o.recordDenial(spec, command.Argv, refusal.Denial, usageError(refusal.Error(), refusal.Hint))
	}
	if err != nil {
		return o.recordFailure(command.Argv, err)
	}

	if o.wholeAgent != nil {
		warnings = append(warnings, agent.TierWarnings(command.Spec)...)
	}
	end := outcome{spec: command.Spec, notes: slices.Concat(warnings, command.Spec.Notes, closedDescriptorNotes(words))}
	if !o.json {
		o.printNotes(end.notes)
		if o.wholeAgent != nil {
			o.holdWarnings(command.Spec, end.notes)
		}
		end.notes = nil
	}

	// run.Run chooses a tier, builds the sandbox, starts the command, and returns once its last process is gone.
	rec := record.New(command.Spec, command.Argv, o.labels)
	rec.Approval = command.Approval
	end.id = rec.ID
	request := run.Request{
		Argv:        command.Argv,
		Output:      o.output(),
		Began:       began,
		Announce:    rec.Begin,
		EnterReview: func() (run.Review, error) { return review.Enter(command.Spec) },
	}
	if command.Spec.TakesGrants {
		request.CurrentNetwork = rec.Watching(grants.Follow(command.Spec).Current)
		request.Asker = question.NewAsker(command.Spec, rec.ID)
		if o.wholeAgent != nil {
			o.notifyDesktop(command.Spec, rec, &request)
		}
	}
	request.NewRecorder = o.recorderFor(rec, request.CurrentNetwork)
	end.Result, err = run.Run(command.Spec, request)
	logErr := rec.Finish(end.Result, err)
	end.err = errors.Join(err, logErr)
	end.notes = append(end.notes, o.closingNotes(end.Result, rec)...)
	return end
}

// loadForRun loads the policy, and writes the files that must exist before a command starts.
func (o *options) loadForRun() (*policy.Spec, error) {
	spec, err := loader.LoadForRun(o.requestHere())
	if err != nil {
		return nil, err
	}
	if o.wholeAgent != nil {
		if err := o.wholeAgent.PrepareSession(spec); err != nil {
			return nil, err
		}
	}
	return spec, nil
}

// argv returns the command line to execute. With -c, that is a shell followed by the script and its arguments.
// spec is nil if there is no policy to say which shell the command can see.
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

// output says where the command's output goes. With --json and in "cordon learn", stdout is kept for cordon's result.
func (o *options) output() run.Output {
	switch {
	case o.json:
		return run.Captured
	case o.learning:
		return run.OnStderr
	}
	return run.Inherited
}

// recorderFor returns the maker of what collects the files, connections and denials of a run.
// currentNetwork is nil if the rules cannot change.
func (o *options) recorderFor(
	rec *record.Record, currentNetwork func() *policy.Network,
) func(*policy.View, event.Store) run.Recorder {
	return func(view *policy.View, store event.Store) run.Recorder {
		r := recorder.New(view)
		r.UseStore(store)
		r.Announce = func(d event.Denial) {
			rec.Denied(d)
			if o.onDenial != nil {
				o.onDenial(d, view)
			}
		}
		if currentNetwork != nil {
			r.CurrentNetwork = currentNetwork
		}
		if o.wholeAgent != nil {
			// Such a run lasts for hours, so the model is told of each denial at once rather than at the end.
			r.Explain = func(d event.Denial) string { return noteLines(outside.Notes(d, view)) }
		}
		return r
	}
}

// closingNotes says what the run had to do without, what the command was refused, and how to allow that.
func (o *options) closingNotes(result run.Result, rec *record.Record) []string {
	denials := result.Summary.Denials
	// "cordon learn" turns the denials into a proposal, and --quiet drops their notes.
	// An attempt on a protected path is reported even so, and so is a git that has left files behind.
	if o.learning || o.quiet && !o.json {
		isOrdinary := func(d event.Denial) bool {
			return d.Kind != event.KindProtect && d.Reason != event.ReasonNoHook && d.Reason != event.ReasonBehind
		}
		denials = slices.DeleteFunc(slices.Clone(denials), isOrdinary)
	}
	lines := slices.Concat(result.Notes, notes.Notes(denials, result.View, rec.WhereToLook()))
	if result.ExitCode != 0 {
		lines = append(lines, notes.Failures(result.Summary.Connections)...)
	}
	return lines
}

// closedDescriptorNotes warns of an argument such as /dev/fd/63, which is what the caller's shell makes of <(…).
// The command does not inherit that descriptor.
func closedDescriptorNotes(words []string) []string {
	for _, word := range words {
		number := strings.TrimPrefix(strings.TrimPrefix(word, "/dev/fd/"), "/proc/self/fd/")
		fd, err := strconv.Atoi(number)
		if number != word && err == nil && fd > 2 {
			return []string{word + " is closed, as the command inherits only stdin, stdout and stderr; " +
				"write <(…) inside a -c script"}
		}
	}
	return nil
}

// finish prints the outcome of a run, and returns cordon's exit status. If a signal that was not sent for a limit
// killed the command, cordon dies of the same signal, so that its caller sees what it would have seen without cordon.
func (o *options) finish(end outcome) int {
	if o.json {
		if err := printJSON(end); err != nil {
			printError(fmt.Errorf("cannot print the result: %w", err))
			// The status is not run.ExitFailure, because that tells the caller that the command did not start.
			return max(end.ExitCode, 1)
		}
	} else {
		o.printNotes(end.notes)
		if end.err != nil {
			printError(end.err)
		}
	}
	if end.Signal != 0 && end.Limit == "" {
		run.Die(end.Signal)
	}
	return end.ExitCode
}
