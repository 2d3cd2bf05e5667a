package main

import (
	"context"
	"os"
	"path/filepath"

	"cordon/internal/base/policy"
	"cordon/internal/front/agent"
	"cordon/internal/front/asking"
	"cordon/internal/front/question"
	"cordon/internal/front/terminal"
	"cordon/internal/supervise/run"
)

// runAndAsk is run for a command line that a person may have typed. If the policy says so, a command that fails is
// followed by questions about what it was refused, and a yes runs it again.
func (o *options) runAndAsk(words []string) int {
	start := asking.NoteStart(os.Stdin, os.Stdout, os.Stderr)
	o.request.Once = o.answers.Once
	end := o.confine(words)
	if start != nil && end.err == nil && o.asksAfter(end.spec) {
		end.err = o.askAfter(&end, start)
	}
	return o.finish(end)
}

// asksAfter is false wherever a program, and not a person, may be what reads the terminal.
func (o *options) asksAfter(spec *policy.Spec) bool {
	isAgentsShell := filepath.Base(os.Args[0]) == agent.ShellName
	return spec.Ask && spec.Granted == nil && !o.json && !isAgentsShell && !run.IsInside()
}

// askAfter returns only if the command is not to run again. It prints the outcome's notes if it asks anything.
func (o *options) askAfter(end *outcome, start *asking.Start) error {
	dialogue := asking.Dialogue{Store: question.Of(end.spec), Request: o.requestHere()}
	questions := dialogue.QuestionsAfter(end.spec, end.Result, o.answers)
	if len(questions) == 0 {
		return nil
	}
	if err := start.CheckStreams(); err != nil {
		end.notes = append(end.notes, "cordon does not offer to run the command again, because "+err.Error())
		return nil
	}
	screen, err := terminal.Open()
	if err != nil {
		return nil //nolint:nilerr // The job has been moved to the background, where nothing is asked.
	}
	defer screen.Close()
	dialogue.Screen = screen

	asking.ReleaseSignals()
	if err := screen.Reclaim(start.Modes); err != nil {
		return err
	}
	o.printNotes(end.notes)
	end.notes = nil
	answers, isAnyAllowed, err := dialogue.AfterFailure(context.Background(), questions)
	if err != nil || !isAnyAllowed {
		return err
	}
	return start.Rerun(answers)
}

// canAsk reports whether a person is at the terminal that cordon's streams are on, outside any sandbox.
func canAsk() bool { return run.OnTerminal() && !run.IsInside() }
