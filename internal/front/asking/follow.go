package asking

import (
	"context"
	"errors"
	"slices"
	"time"

	"cordon/internal/explain/audit"
	"cordon/internal/front/question"
)

// A Feed is the refusals that "cordon log --follow" shows.
type Feed struct {
	// Began is when the person began to follow, and Backlog has the earlier refusals that were shown then.
	Began   time.Time
	Backlog []audit.Refusal
	// Next returns the refusals that it has not returned before, and Print shows some.
	Next  func() ([]audit.Refusal, error)
	Print func([]audit.Refusal) error
}

// isCurrent is false for the question of a run that was over before the feed began, unless its conversation goes on.
// It would come with no line to explain it, and a person who has come to answer another would say yes to it.
func (f Feed) isCurrent(q question.Question) bool {
	if q.Conversation != "" || !q.Asked.Before(f.Began) {
		return true
	}
	return slices.ContainsFunc(f.Backlog, func(r audit.Refusal) bool { return r.Run.ID == q.Run })
}

// PrintNew shows the refusals that have not been shown yet.
func (f Feed) PrintNew() error {
	refusals, err := f.Next()
	if err != nil {
		return err
	}
	return f.Print(refusals)
}

// A SharedScreen is a [Screen] that can show other output while a question waits for its answer.
type SharedScreen interface {
	Screen
	Interject(question string, show func() error) error
}

// Beside returns a screen on which the feed goes on while a question is on show.
//
// The question stays the same until it is settled, even if a more urgent one arrives. Otherwise a command could slip
// its own under an answer that the person is about to type.
func (f Feed) Beside(screen SharedScreen) Screen { return screenWithFeed{screen, f} }

type screenWithFeed struct {
	SharedScreen
	feed Feed
}

func (s screenWithFeed) Ask(ctx context.Context, question string) (string, error) {
	// The refusal that the question is about may have been recorded only a moment ago.
	if err := s.feed.PrintNew(); err != nil {
		return "", err
	}
	asking, stop := context.WithCancel(ctx)
	feedErr := make(chan error, 1)
	go func() {
		defer stop()
		feedErr <- s.keepFeeding(asking, question)
	}()
	answer, err := s.SharedScreen.Ask(asking, question)
	stop()
	if failure := <-feedErr; failure != nil {
		return "", failure
	}
	return answer, err
}

func (s screenWithFeed) keepFeeding(ctx context.Context, question string) error {
	// The question is repeated under each batch, so the batches must be far enough apart for it to be read.
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		refusals, err := s.feed.Next()
		if len(refusals) > 0 {
			err = errors.Join(err, s.Interject(question, func() error { return s.feed.Print(refusals) }))
		}
		if err != nil {
			return err
		}
	}
}
