// Package admission decides, before anything runs, whether the [commands] rules let a command start, and uses up its
// approval if it needs one. Start reading at [Caller.Admit].
package admission

import (
	"errors"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/notes"
	"cordon/internal/front/agent"
	"cordon/internal/front/approval"
	"cordon/internal/resolve/loader"
)

// A Caller is who has asked for a command, and how.
type Caller struct {
	// Request is the one from which the command's policy was loaded.
	Request loader.Request
	// IsScript is set if the command line is SHELL -c SCRIPT, and cordon has chosen the shell.
	IsScript bool
	// IsAgent is set if the command is a shell with a script that an agent has issued.
	IsAgent bool
}

// A Command is one that the [commands] rules let start, with the policy that it runs under.
type Command struct {
	Spec *policy.Spec
	Argv []string
	// Approval is nil unless the command needed one.
	Approval *audit.Approval
}

// A Refusal reports that a [commands] rule or a missing approval stopped the command before it started.
type Refusal struct {
	event.Denial
	// Hint says what can be done about it.
	Hint string
}

func (r *Refusal) Error() string { return notes.Command(r.Target, r.Reason, r.Detail, r.Rule) }

const (
	deniedHint   = "only the user can change that rule"
	runAloneHint = "to ask for it, run that command by itself: with no ; && | or redirection, and its words written out"
)

// Admit applies the [commands] rules to the command line, and to each command in it if it is a shell script.
// The programs that those go on to start are checked by the supervisor, at their execve.
// With an error, Admit returns the command as it was asked for, so that the caller can log it.
func (c Caller) Admit(spec *policy.Spec, argv []string) (Command, error) {
	asked := Command{Spec: spec, Argv: argv}
	if spec.Commands.IsEmpty() {
		return asked, nil
	}
	commands, alone, err := c.commandsIn(argv)
	if err != nil {
		cause := "the script cannot be held to the rules on commands: " + err.Error()
		return asked, &policy.Error{Cause: cause, Hint: "write it as bash would take it"}
	}

	var unapproved *Refusal
	for _, command := range commands {
		verdict := spec.Commands.Decide(command.Words, command.IsShells)
		if verdict.NeedsApproval {
			unapproved = &Refusal{event.RefusedCommand(command.Words, verdict), runAloneHint}
		} else if !verdict.Allowed() {
			return asked, &Refusal{event.RefusedCommand(command.Words, verdict), deniedHint}
		}
	}
	if unapproved == nil {
		return asked, nil
	}
	// An approval's grants apply to the whole run, so the approved command must be the only one in it.
	if alone == nil || !spec.Commands.Decide(alone, false).NeedsApproval {
		return asked, unapproved
	}
	return c.admitApproved(asked, alone, unapproved)
}

// commandsIn returns the commands that a command line would run.
// If it is one simple command, alone holds the words of that command. Otherwise alone is nil.
func (c Caller) commandsIn(argv []string) (commands []shell.Command, alone []string, err error) {
	script, isShell := shell.Of(argv)
	switch {
	case c.IsScript:
		script = argv[2] // The command line is SHELL -c SCRIPT.
	case c.IsAgent && isShell:
		script = agent.Issued(script)
	case isShell:
		// The caller has named the shell, so the rules apply to it as well as to its script.
		commands, err = shell.Commands(script)
		return append(commands, shell.Command{Words: argv}), argv, err
	default:
		return []shell.Command{{Words: argv}}, argv, nil
	}
	if words, isAlone := shell.Alone(script); isAlone {
		alone = words
	}
	commands, err = shell.Commands(script)
	return commands, alone, err
}

// admitApproved uses up the user's approval of words. If there is none, it stores a request for "cordon approve" and
// returns the refusal. The words are executed without a shell, so that no start-up file of a shell gets the grants.
func (c Caller) admitApproved(asked Command, words []string, refusal *Refusal) (Command, error) {
	request := c.Request
	request.Approved = words
	spec, err := loader.LoadForRun(request)
	if err != nil {
		return asked, err
	}

	store := approval.StoreOf(spec)
	wanted := approval.RequestFor(spec, words)
	proof, err := store.Spend(wanted, time.Now())
	if err == nil {
		return Command{Spec: spec, Argv: words, Approval: proof}, nil
	}
	whyInvalid, ok := errors.AsType[approval.Invalid](err)
	if !ok {
		return asked, err
	}

	if err := store.Ask(wanted, time.Now()); err != nil {
		return asked, err
	}
	refusal.Fix = "cordon approve " + wanted.ID()
	refusal.Hint = string(whyInvalid) + "run the same command again once the user has run: " + refusal.Fix
	return asked, refusal
}
