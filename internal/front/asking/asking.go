// Package asking has the dialogues in which a person on a terminal allows what was refused.
//
//   - [Dialogue.AskOpen] puts a question that another process has stored, for "cordon log --follow". follow.go
//     keeps that log going meanwhile.
//   - [Dialogue.Pick] lets the person choose among recent refusals, for "cordon allow".
//   - [Dialogue.AfterFailure] follows a failed command, for --ask. rerun.go then runs that command again.
package asking

import (
	"context"
	"errors"
	"strings"
	"time"

	"cordon/internal/explain/display"
	"cordon/internal/front/question"
	"cordon/internal/resolve/loader"
)

// A Screen is where the person is. [terminal.Terminal] is the real one.
type Screen interface {
	Say(text string) error
	Show(table *display.Table) error
	Ask(ctx context.Context, question string) (answer string, err error)
}

// A Dialogue asks about the refusals of one repository.
type Dialogue struct {
	Screen Screen
	Store  question.Store
	// Request is for the policy of the directory in which the person is.
	Request loader.Request
}

// AskOpen asks the first open question about a feed that nobody else is asking, and acts on the answer. It returns at
// once if there is none. The question is taken back if it is settled elsewhere or ctx ends. The error is io.EOF once
// the input ends.
func (d Dialogue) AskOpen(ctx context.Context, feed Feed) error {
	open, err := d.Store.Open()
	for _, q := range open {
		if !feed.isCurrent(q) {
			continue
		}
		if release, isClaimed := d.Store.Claim(q); isClaimed {
			defer release()
			return d.askWhileOpen(ctx, q)
		}
	}
	return err
}

func (d Dialogue) askWhileOpen(ctx context.Context, q question.Question) error {
	const pollInterval = 250 * time.Millisecond
	whileOpen, takeBack := context.WithCancel(ctx)
	defer takeBack()
	go func() {
		defer takeBack()
		for whileOpen.Err() == nil && d.Store.IsOpen(q) {
			time.Sleep(pollInterval)
		}
	}()

	answer, err := d.askScope(whileOpen, q)
	switch {
	case ctx.Err() != nil:
		return nil
	case errors.Is(err, context.Canceled):
		return d.Screen.Say("that has been settled elsewhere")
	case err != nil:
		return err
	}
	if err := d.answer(q, answer); err != nil {
		// One grant that cannot be made is no reason to stop asking.
		return d.Screen.Say("error: " + err.Error())
	}
	return nil
}

// askScope asks whether to allow, and for how long.
func (d Dialogue) askScope(ctx context.Context, q question.Question) (question.Answer, error) {
	if q.Conversation == "" || q.IsChange() {
		legend := "y: for this project"
		if q.IsChange() {
			legend = "y: apply it, n: leave it held"
		}
		reply, err := d.choose(ctx, q, legend, "[y/N]")
		if reply == replyNo {
			return question.No, err
		}
		return question.Always, err
	}
	reply, err := d.choose(ctx, q, "y: for this conversation, a: always in this project", "[y/a/N]")
	switch reply {
	case replyYes:
		return question.ForConversation, err
	case replyAlways:
		return question.Always, err
	default:
		return question.No, err
	}
}

// A reply is what the person has typed at a question. What a yes is for depends on the dialogue.
type reply uint8

const (
	replyNo reply = iota
	replyYes
	replyAlways
)

// choose asks until the reply is one that it knows. A slip of the finger must not count as a no, which is remembered.
func (d Dialogue) choose(ctx context.Context, q question.Question, legend, keys string) (reply, error) {
	for {
		typed, err := d.Screen.Ask(ctx, q.Text()+"\n"+legend+" "+keys)
		if err != nil {
			return replyNo, err
		}
		switch typed {
		case "", "n", "no":
			return replyNo, nil
		case "y", "yes":
			return replyYes, nil
		case "a", "always":
			return replyAlways, nil
		}
	}
}

// answer acts on an answer, and says what that did.
func (d Dialogue) answer(q question.Question, a question.Answer) error {
	return d.report(d.Store.Answer(d.Request, q, a))
}

// report says what an answer did, even if the rest of it has failed.
func (d Dialogue) report(lines []string, err error) error {
	if len(lines) == 0 {
		return err
	}
	return errors.Join(err, d.Screen.Say(strings.Join(lines, "\n")))
}
