package question

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/front/allow"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// These bounds keep a hijacked model from wearing the person down. "cordon allow" still lists what is not asked.
const (
	// maxNoes is how many noes in a row end a conversation's questions, until the person picks one and says yes.
	maxNoes = 3
	// maxPerHour is how many questions of a conversation the person is asked within an hour.
	maxPerHour = 20

	answerSuffix  = ".answered"
	maxAnswerSize = 1 << 20
)

// Answer acts on a person's answer, and returns lines that say what it did. request is that of any directory in the
// store's repository. The question is closed even if the grant fails, so that it is not asked over and over.
func (s Store) Answer(request loader.Request, q Question, a Answer) (lines []string, err error) {
	return s.answer(request, q, a, allow.Apply)
}

// AnswerBeforeRerun is [Store.Answer] for a caller that starts the refused command again.
func (s Store) AnswerBeforeRerun(request loader.Request, q Question, a Answer) (lines []string, err error) {
	return s.answer(request, q, a, allow.ApplyBeforeRerun)
}

// An applier stores a grant, and says what that did.
type applier func(loader.Request, grants.Stored) (lines []string, err error)

func (s Store) answer(request loader.Request, q Question, a Answer, apply applier) (lines []string, err error) {
	if a == No {
		// The question stays stored, so that the person can still pick it in "cordon allow".
		return nil, s.record(q, No)
	}
	defer s.folder(q.Conversation).Remove(q.ID)
	if q.IsChange() {
		return s.applyChange(q)
	}
	scope := grants.ForProject
	if a == ForConversation {
		if q.Conversation == "" {
			return nil, errors.New("the command that was refused belongs to no conversation")
		}
		scope = grants.ForConversation
	}
	if err := q.CheckUnchanged(); err != nil {
		return nil, err
	}
	request.Conversation = q.Conversation
	lines, err = apply(request, grants.Stored{Grant: q.Grant, Scope: scope})
	if err != nil {
		return lines, err
	}
	return lines, s.record(q, a)
}

// Dismiss records that a question was closed without an answer, perhaps by no person at all. That is not a no, so the
// question stays open to others who ask. But no connection waits for it any longer.
func (s Store) Dismiss(q Question) error {
	q, isStored := s.stored(q)
	if !isStored {
		return nil
	}
	q.IsDismissed = true
	return s.write(q)
}

// CheckUnchanged fails if the path that the question has named leads elsewhere by now.
func (q Question) CheckUnchanged() error {
	if q.Grant.Key.TakesPath() && !isReal(q.Grant.Value) {
		return fmt.Errorf("nothing was allowed, because a symlink has appeared on the way to %s", q.shownValue())
	}
	return nil
}

func (s Store) record(q Question, a Answer) error {
	text := q.line() + store.Line(strconv.Itoa(int(a)), time.Now().UTC().Format(time.RFC3339Nano))
	file := string(s.folder(q.Conversation)) + "/" + q.ID + answerSuffix
	if err := hostfs.Replace(file, []byte(text)); err != nil {
		return fmt.Errorf("cannot store the answer: %w", err)
	}
	return nil
}

// AnswersSince returns a conversation's answers that were given after t, the oldest first.
func (s Store) AnswersSince(conversation string, t time.Time) []Answered {
	return slices.DeleteFunc(s.historyOf(conversation), func(a Answered) bool { return !a.At.After(t) })
}

// A history is the latest answer to each of a conversation's questions, the oldest first.
type history []Answered

func (s Store) historyOf(conversation string) history {
	dir := string(s.folder(conversation))
	entries, _ := os.ReadDir(dir) // Without its answers a conversation is asked again, and granted nothing.
	var answers history
	for _, entry := range entries {
		id, isAnswer := strings.CutSuffix(entry.Name(), answerSuffix)
		if !isAnswer {
			continue
		}
		if answer, ok := s.readAnswer(dir+"/"+entry.Name(), id); ok {
			answers = append(answers, answer)
		}
	}
	slices.SortFunc(answers, func(a, b Answered) int { return a.At.Compare(b.At) })
	if conversation == "" {
		// The commands that a person types have no conversation that ends, so a no to one of them lapses.
		const lapse = time.Hour
		return slices.DeleteFunc(answers, func(a Answered) bool { return time.Since(a.At) > lapse })
	}
	return answers
}

func (s Store) readAnswer(file, id string) (Answered, bool) {
	text, err := hostfs.Read(file, maxAnswerSize)
	if err != nil {
		return Answered{}, false
	}
	questionLine, answerLine, _ := strings.Cut(text, "\n")
	q, ok := parseQuestion(questionLine, id, s.spec.Home)
	var answerText, timeText string
	if !ok || store.ParseLine(answerLine, &answerText, &timeText) != nil {
		return Answered{}, false
	}
	answer, answerErr := strconv.ParseUint(answerText, 10, 8)
	at, timeErr := time.Parse(time.RFC3339Nano, timeText)
	return Answered{Question: q, Answer: Answer(answer), At: at}, answerErr == nil && timeErr == nil
}

// mayAsk reports whether the person may be asked about a grant.
func (h history) mayAsk(g policy.Grant) bool { return !h.hasAskedTooMuch() && !h.declines(g) }

func (h history) declines(g policy.Grant) bool {
	return slices.ContainsFunc(h, func(a Answered) bool { return a.Answer == No && isAlike(a.Grant, g) })
}

func (h history) hasAskedTooMuch() bool {
	if len(h) >= maxPerHour && time.Since(h[len(h)-maxPerHour].At) < time.Hour {
		return true
	}
	isYes := func(a Answered) bool { return a.Answer != No }
	return len(h) >= maxNoes && !slices.ContainsFunc(h[len(h)-maxNoes:], isYes)
}
