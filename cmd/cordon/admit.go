package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/notes"
	"cordon/internal/explain/recorder"
	"cordon/internal/front/agent"
	"cordon/internal/front/approval"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// An admission is what is to run, once the rules on commands have had their say.
type admission struct {
	spec     *policy.Spec
	argv     []string
	approval *audit.Approval
}

// A commandRefusal is theirs.
type commandRefusal struct {
	event.Denial
	hint string
}

func (r *commandRefusal) Error() string { return notes.Command(r.Target, r.Reason, r.Detail, r.Rule) }

// admit judges all that can be told from the command line. The watch judges the rest.
func (o *options) admit(spec *policy.Spec, argv []string) (admission, error) {
	asked := admission{spec: spec, argv: argv}
	if spec.Commands.IsEmpty() {
		return asked, nil
	}
	commands, alone, err := o.commandsIn(argv)
	if err != nil {
		return asked, usageError("the script cannot be held to the rules on commands: "+err.Error(), "write it as bash would take it")
	}
	var waiting *commandRefusal
	for _, c := range commands {
		switch verdict := spec.Commands.Decide(c.Words, c.IsShells); {
		case verdict.NeedsApproval:
			waiting = &commandRefusal{event.RefusedCommand(c.Words, verdict), "to ask for it, run that command by itself: with no ; && | or redirection, and its words written out"}
		case !verdict.Allowed():
			return asked, &commandRefusal{Denial: event.RefusedCommand(c.Words, verdict)}
		}
	}
	switch {
	case waiting == nil:
		return asked, nil
	case alone == nil || !spec.Commands.Decide(alone, false).NeedsApproval:
		return asked, waiting
	}
	return o.admitApproved(asked, alone, waiting)
}

// commandsIn also returns the words of a command that stands alone, or nil.
func (o *options) commandsIn(argv []string) (commands []shell.Command, alone []string, err error) {
	text, isScript := shell.Of(argv)
	switch {
	case o.script:
		text = argv[2]
	case o.forAgent && isScript:
		text = agent.Issued(text)
	case isScript:
		commands, err = shell.Commands(text)
		return append(commands, shell.Command{Words: argv}), argv, err
	default:
		return []shell.Command{{Words: argv}}, argv, nil
	}
	if words, isAlone := shell.Alone(text); isAlone {
		alone = words
	}
	commands, err = shell.Commands(text)
	return commands, alone, err
}

// admitApproved spends an approval, or asks for one. The words run with no shell, so that nothing else can.
func (o *options) admitApproved(asked admission, words []string, waiting *commandRefusal) (admission, error) {
	request := o.request
	request.Environ, request.Approved = os.Environ(), words
	spec, err := loader.LoadForRun(request)
	if err != nil {
		return asked, err
	}
	store, wanted := approval.StoreOf(spec), approval.RequestFor(spec, words)
	proof, err := store.Spend(wanted, time.Now())
	if err == nil {
		return admission{spec, words, proof}, nil
	}
	invalid, ok := errors.AsType[approval.Invalid](err)
	if !ok {
		return asked, err
	}
	if err := store.Ask(wanted, time.Now()); err != nil {
		return asked, err
	}
	waiting.Fix = "cordon approve " + wanted.ID()
	waiting.hint = string(invalid) + "run the same command again once the user has run: " + waiting.Fix
	return asked, waiting
}

// turnDown records a command that a rule has kept from starting.
func (o *options) turnDown(spec *policy.Spec, argv []string, refused *commandRefusal) outcome {
	end := outcome{Result: run.Result{ExitCode: run.ExitNotExecutable, Summary: recorder.Only(refused.Denial)}, spec: spec, notes: spec.Notes}
	record, cause := o.newRecord(spec, argv), usageError(refused.Error(), cmp.Or(refused.hint, "only the user can change that rule"))
	end.id, end.err = record.ID, errors.Join(cause, record.finish(end.Result, cause))
	return end
}
