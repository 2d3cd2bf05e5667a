// Package news holds what the two sides of a conversation have not heard yet: for the person, what was refused, and
// for the model, what the person has answered.
//
// An agent shows the person little of a command's output, and takes words for either side only from a hook. So a run
// leaves its refusals here, and the hook that follows the tool call takes them.
//
// Start reading at [Box].
package news

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/explain/display"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/question"
	"cordon/internal/resolve/grants"
)

const (
	// linePrefix starts the name of each file with a line for the person. The time follows, so that the names sort.
	linePrefix = "line-"
	// toldName is the file with the time of the last answer of which the model has been told.
	toldName = "told"

	maxFileSize  = 1 << 20
	pollInterval = 50 * time.Millisecond
)

// A Box holds the news of one conversation.
type Box struct{ conversation *conversations.Conversation }

// Of returns a conversation's box. It touches no file.
func Of(c *conversations.Conversation) Box { return Box{c} }

func (b Box) path(name string) string { return filepath.Join(b.conversation.NewsDir(), name) }

// Post leaves a note for the person. more counts the further notes that it stands for.
func (b Box) Post(note string, more int) error {
	name := fmt.Sprintf("%s%020d-%s", linePrefix, time.Now().UnixNano(), rand.Text())
	return hostfs.Replace(b.path(name), []byte(store.Line(note, strconv.Itoa(more))))
}

// TakeLine returns one line for all that has been posted, or "". Of several callers only one gets each note.
func (b Box) TakeLine() string {
	entries, _ := os.ReadDir(b.conversation.NewsDir()) // There is no directory until something is posted.
	var notes []string
	more := 0
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), linePrefix) {
			continue
		}
		note, further, isTaken := take(b.path(entry.Name()))
		if isTaken && !slices.Contains(notes, note) {
			notes = append(notes, note)
			more += further
		}
	}
	if len(notes) == 0 {
		return ""
	}
	return Line(notes[0], more+len(notes)-1)
}

func take(file string) (note string, more int, isTaken bool) {
	text, err := hostfs.Read(file, maxFileSize)
	var count string
	if err != nil || store.ParseLine(text, &note, &count) != nil {
		return "", 0, false
	}
	more, err = strconv.Atoi(count)
	return note, more, err == nil && os.Remove(file) == nil
}

// Line words a note for the person. The note may quote names that a command has chosen, so it is escaped and cut short.
func Line(note string, more int) string {
	const maxLength = 400
	line := "cordon: " + display.Printable(note)
	if len(line) > maxLength {
		line = strings.ToValidUTF8(line[:maxLength], "") + "…"
	}
	if more > 0 {
		line += fmt.Sprintf(" (and %d more: cordon log --denied)", more)
	}
	return line
}

// Unanswered returns the questions of a conversation that the person is yet to be shown, or is being shown.
func Unanswered(questions question.Store, c *conversations.Conversation) []question.Question {
	open, _ := questions.OpenIn(c.Key()) // A question that cannot be read is not asked, and so grants nothing.
	return slices.DeleteFunc(open, func(q question.Question) bool { return q.IsDismissed })
}

// TellModel returns the answers that the model has not heard of, and the question that the person is still being
// asked, or "". It first waits for that answer, so that the model hears it before it gives up. It waits until patience
// after the refusal at most, and not at all if nobody can be asked.
func (b Box) TellModel(patience time.Duration) string {
	sketch, err := b.conversation.Sketch()
	if err != nil {
		return "" // No command can run either.
	}
	questions := question.Of(sketch)
	asked := b.awaitAnswers(questions, patience)
	sentences := b.takeAnswers(sketch)
	// A question that stays on show is mentioned only soon after the refusal, and not after every tool call.
	if len(asked) > 0 && patience > 0 && time.Since(asked[0].Asked) < 2*patience {
		sentences = append(sentences, "cordon: the user is being asked whether commands may "+asked[0].Action()+
			". You will be told the answer; until then, do not look for a way around it.")
	}
	return strings.Join(sentences, "\n")
}

// awaitAnswers returns the questions that are still being asked.
func (b Box) awaitAnswers(questions question.Store, patience time.Duration) []question.Question {
	end := time.Now().Add(patience)
	isWorthWaiting := func(q question.Question) bool {
		// A person who has let a connection's time run out is away.
		hasLapsed := !q.WaitsUntil.IsZero() && time.Now().After(q.WaitsUntil)
		return !hasLapsed && time.Since(q.Asked) < patience
	}
	for questions.IsAttended(b.conversation.Key()) {
		// Commands see a held change whatever the answer is, so the model need not wait for that.
		asked := slices.DeleteFunc(Unanswered(questions, b.conversation), question.Question.IsChange)
		if time.Now().After(end) || !slices.ContainsFunc(asked, isWorthWaiting) {
			return asked
		}
		time.Sleep(pollInterval)
	}
	return nil
}

// takeAnswers returns a sentence for each answer that the model has not heard of.
func (b Box) takeAnswers(sketch *policy.Spec) (sentences []string) {
	var timeText string
	text, _ := store.Read(b.path(toldName), maxFileSize) // Without a time, the model is told every answer once more.
	_ = store.ParseLine(text, &timeText)
	told, _ := time.Parse(time.RFC3339Nano, timeText)

	answers := question.Of(sketch).AnswersSince(b.conversation.Key(), told)
	if len(answers) == 0 {
		return nil
	}
	for _, answer := range answers {
		if answer.Answer == question.No || answer.IsChange() || b.stillHolds(sketch, answer.Grant) {
			sentences = append(sentences, tell(answer))
		}
	}
	told = answers[len(answers)-1].At
	_ = hostfs.Replace(b.path(toldName), []byte(store.Line(told.Format(time.RFC3339Nano)))) // As above.
	return sentences
}

// stillHolds is false for a grant that has been removed since the person said yes.
func (b Box) stillHolds(sketch *policy.Spec, g policy.Grant) bool {
	spec := *sketch
	spec.Conversation = b.conversation.Key()
	held, _ := grants.Of(&spec).List() // A grant that cannot be read does not hold.
	return slices.ContainsFunc(held, func(stored grants.Stored) bool { return stored.Grant == g })
}

func tell(answer question.Answered) string {
	if answer.IsChange() && answer.Answer == question.No {
		return "cordon: the user said no to your request to " + answer.Action() + ". Commands see the change, and the " +
			"user's own programs do not. Do not look for a way around that."
	}
	if answer.IsChange() {
		return "cordon: the user said yes to your request to " + answer.Action() + ", and it has been applied."
	}
	if answer.Answer == question.No {
		return "cordon: the user said no: commands may not " + answer.Action() + ". " +
			"Do not try again, and do not look for a way around it."
	}
	return "cordon: the user said yes: commands may now " + answer.Action() + ". " +
		"If something failed for lack of that, you may retry it."
}
