package main

import (
	"context"
	"os"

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
	if start == nil || o.json || end.err != nil || !end.spec.Ask || end.spec.Granted != nil || run.IsInside() {
		return o.finish(end)
	}
	if err := o.askAfter(&end, start); err != nil {
		end.err = err
	}
	return o.finish(end)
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

// askOpen is [asking.Dialogue.AskOpen] on the terminal. While cordon is in the background it asks nothing.
func (o *options) askOpen(ctx context.Context, store question.Store) error {
	screen, err := terminal.Open()
	if err != nil {
		return nil //nolint:nilerr // The question stays open for later.
	}
	defer screen.Close()
	return asking.Dialogue{Screen: screen, Store: store, Request: o.requestHere()}.AskOpen(ctx)
}
