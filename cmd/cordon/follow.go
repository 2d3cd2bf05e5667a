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
	"cordon/internal/front/question"
)

// followLog prints denials as they happen, until cordon is interrupted. last is nil unless --last was given.
func (o *logOptions) followLog(here *policy.Spec, filter logview.Filter, last *int) error {
	const interval = 200 * time.Millisecond
	// --since goes by the time of each denial, as an agent's run may have begun long before.
	since := filter.Since
	filter.Since = time.Time{}
	follower := audit.Follow(audit.Folder(here), filter.Matches)
	feed := logview.Feed{Here: here, WithProject: o.all, JSON: o.json}

	refusals, err := follower.Next()
	refusals = logview.Backlog(refusals, since, last)
	person := &attendant{options: &o.options, questions: question.Of(here), isWanted: !o.json}
	if err := person.update(); err != nil {
		return err
	}
	printNote("waiting for refusals; Ctrl-C ends this")
	for err == nil {
		if err := feed.Print(os.Stdout, refusals); err != nil {
			return err
		}
		if err := person.ask(); err != nil {
			return err
		}
		time.Sleep(interval)
		refusals, err = follower.Next()
	}
	return logReadError(here, err)
}

// An attendant puts a repository's questions to the person who follows the log on a terminal.
type attendant struct {
	*options
	questions question.Store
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
	err := a.askOpen(context.Background(), a.questions)
	if errors.Is(err, io.EOF) {
		printNote("the input has ended, so nothing more is asked")
		a.isWanted = false
		return a.update()
	}
	return err
}
