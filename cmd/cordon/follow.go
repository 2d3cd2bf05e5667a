package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/logview"
	"cordon/internal/front/asking"
	"cordon/internal/front/question"
	"cordon/internal/front/terminal"
)

// followLog prints denials as they happen, until cordon is interrupted. last is nil unless --last was given.
func (o *logOptions) followLog(here *policy.Spec, filter logview.Filter, last *int) error {
	const interval = 200 * time.Millisecond
	// --since goes by the time of each denial, as an agent's run may have begun long before.
	since := filter.Since
	filter.Since = time.Time{}
	follower := audit.Follow(audit.Folder(here), filter.Matches)
	view := logview.Feed{Here: here, WithProject: o.all, JSON: o.json}
	feed := asking.Feed{
		Began: time.Now(),
		Print: func(refusals []audit.Refusal) error { return view.Print(os.Stdout, refusals) },
		Next: func() ([]audit.Refusal, error) {
			refusals, err := follower.Next()
			if err != nil {
				return nil, logReadError(here, err)
			}
			return refusals, nil
		},
	}
	earlier, err := feed.Next()
	if err != nil {
		return err
	}
	feed.Backlog = logview.Backlog(earlier, since, last)

	person := &attendant{options: &o.options, questions: question.Of(here), feed: feed, isWanted: !o.json}
	if err := person.update(); err != nil {
		return err
	}
	printNote("waiting for refusals; Ctrl-C ends this")
	for err = feed.Print(feed.Backlog); err == nil; err = feed.PrintNew() {
		if err := person.ask(); err != nil {
			return err
		}
		time.Sleep(interval)
	}
	return err
}

// An attendant puts a repository's questions to the person who follows the log on a terminal.
type attendant struct {
	*options
	questions question.Store
	feed      asking.Feed
	isWanted  bool
	// leave is nil unless refused connections are waiting for this person.
	leave func()
}

// update attends only while somebody can answer, which is not so for a job in the background.
func (a *attendant) update() (err error) {
	isPresent := a.isWanted && canAsk()
	if isPresent && a.leave == nil {
		a.leave, err = a.questions.Attend("")
	} else if !isPresent && a.leave != nil {
		a.leave()
		a.leave = nil
	}
	return err
}

// ask puts one question, if there is any.
func (a *attendant) ask() error {
	if err := a.update(); err != nil || a.leave == nil {
		return err
	}
	screen, err := terminal.Open()
	if err != nil {
		return nil //nolint:nilerr // The job has been moved to the background, so the question stays open for later.
	}
	defer screen.Close()
	dialogue := asking.Dialogue{Screen: a.feed.Beside(screen), Store: a.questions, Request: a.requestHere()}
	err = dialogue.AskOpen(context.Background(), a.feed)
	if errors.Is(err, io.EOF) {
		printNote("the input has ended, so nothing more is asked")
		a.isWanted = false
		return a.update()
	}
	return err
}
