// Package question asks a person whether to allow what a command was refused.
//
// A run stores each refusal that may be offered with [Store.Put]. Whatever can reach a person, such as an agent's
// form or a terminal, says so with [Store.Attend], polls [Store.Open], takes a question with [Store.Claim], shows its
// [Question.Text], and hands the reply to [Store.Answer]. A refused connection can wait for that: see [NewAsker].
//
// All of it happens outside the sandbox, in files that no command can see. The command chooses the names that a
// question shows, and how many refusals there are, so both are treated as hostile.
//
// Start reading at offer.go, which decides what is never asked. docs/asking.md describes what the person sees, and
// docs/stored-files.md the files.
package question

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/base/store"
)

// A Question asks whether to make one grant, or to apply one held change: see [Question.IsChange].
type Question struct {
	// ID is the same for like refusals: those that need the same grant, in the same conversation.
	ID    string
	Grant policy.Grant
	// Program is the name of the program that was refused first, and Target is what it asked for.
	Program, Target string
	// Conversation is "" for a command that no agent has run.
	Conversation string
	// Run is the id of the run that was refused first.
	Run string
	// Project is the directory of the project, or of its worktree, in which that run was made.
	Project string
	// Asked is when the refusal last happened.
	Asked time.Time
	// WaitsUntil is when connections stop waiting for the answer. It is zero if none has waited.
	WaitsUntil time.Time
	// IsDismissed is set if the question was closed without an answer: see [Store.Dismiss].
	IsDismissed bool
	// Digest identifies the held change, and Difference is all that it does, in lines that are safe to print.
	Digest, Difference string

	// home is the user's home directory, which the text shows as ~.
	home string
}

// An Answer is what a person has replied.
type Answer uint8

// The answers. Their numbers are stored.
const (
	No              Answer = iota // Nothing is granted, and the conversation is not asked the same again.
	ForConversation               // The grant holds for the question's conversation.
	Always                        // The grant holds for the repository.
)

// An Answered is a question with its answer.
type Answered struct {
	Question
	Answer Answer
	At     time.Time
}

// grantKind is the first field of a stored question. A question of any other kind is skipped.
const grantKind = "grant"

func idOf(g policy.Grant, conversation string) string {
	return store.Name(store.Line(grantKind, string(g.Key), g.Value, conversation))
}

func (q Question) id() string {
	if q.IsChange() {
		return store.Name(store.Line(changeKind, q.Digest, q.Difference, q.Conversation))
	}
	return idOf(q.Grant, q.Conversation)
}

// Text returns the question as one or two lines, of which the first ends with a question mark. For a held change the
// difference comes first, and the question last. It is safe to print.
func (q Question) Text() string {
	if q.IsChange() {
		return q.Attempt() + ", which programs outside the sandbox run or obey:\n" + q.Difference + "\nApply this change?"
	}
	text := q.Attempt() + ". Allow it?"
	var remarks []string
	if warning := q.Warning(); warning != "" {
		remarks = append(remarks, warning)
	}
	if left := time.Until(q.WaitsUntil).Round(time.Second); left > 0 && !q.IsDismissed {
		remarks = append(remarks, fmt.Sprintf("The connection waits %d seconds for your answer.", left/time.Second))
	}
	if len(remarks) == 0 {
		return text
	}
	return text + "\n" + strings.Join(remarks, " ")
}

// Attempt says who wants what, as in "curl wants to connect to example.com". It is safe to print.
func (q Question) Attempt() string {
	const maxProgram = 32
	program := "A command"
	if q.Program != "" && q.Program != unknownProgram() {
		program = showName(q.Program[:min(len(q.Program), maxProgram)])
	}
	return program + " wants to " + q.Action()
}

// Action says what the grant allows, as in "connect to example.com". It names the grant and not the target, as the
// grant may be of the directory above the target. It is safe to print.
func (q Question) Action() string {
	name := q.shownValue()
	switch q.Grant.Key {
	case policy.GrantNet:
		return "connect to " + name
	case policy.GrantHostPort:
		return "connect to port " + name + " of this machine"
	case policy.GrantSocket:
		return "connect to the socket " + name
	case policy.GrantRead:
		return "read " + name
	case policy.GrantWrite:
		return "read and write " + name
	case changeKey:
		return "change " + name
	case policy.GrantEnv:
		return "see the variable " + name
	default:
		return "have " + showName(string(q.Grant.Key)) + " = " + name
	}
}

// Warning says what a yes gives away beyond the obvious. It is "" for most questions.
func (q Question) Warning() string {
	if q.Grant.Key == policy.GrantSocket || reachesThisMachine(q.Grant) {
		return "The server there is not confined, and does what commands ask of it."
	}
	return ""
}

// shownValue returns the value of the grant as the question shows it.
func (q Question) shownValue() string {
	if !q.Grant.Key.TakesPath() && !q.IsChange() {
		return showName(q.Grant.Value)
	}
	if rest, inHome := strings.CutPrefix(hostfs.Shorten(q.Grant.Value, q.home), "~/"); inHome {
		return "~/" + showName(rest)
	}
	return showName(q.Grant.Value)
}

// showName returns a name that a command has chosen as one word, which cannot pass for cordon's own words.
// A run of blanks is escaped too, because it could push the rest of the name onto a line of its own.
func showName(name string) string {
	if strings.ContainsFunc(name, isBlank) {
		return strings.ReplaceAll(strconv.QuoteToASCII(name), "  ", ` \x20`)
	}
	if strings.Contains(name, "  ") {
		return strings.ReplaceAll(strconv.Quote(name), "  ", ` \x20`)
	}
	return shell.Quote(name)
}

// isBlank reports whether r counts as printable, and yet shows nothing.
func isBlank(r rune) bool {
	const emptyBraille = '\u2800'
	return r == emptyBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// line returns the question as it is stored.
func (q Question) line() string {
	if q.IsChange() {
		return q.changeLine()
	}
	return store.Line(grantKind, string(q.Grant.Key), q.Grant.Value, q.Conversation, q.Program, q.Target, q.Run,
		q.Project, q.WaitsUntil.UTC().Format(time.RFC3339Nano), strconv.FormatBool(q.IsDismissed))
}

// parseQuestion is the inverse of [Question.line]. It fails for a question that does not have this id.
func parseQuestion(line, id, home string) (q Question, ok bool) {
	if q, isChange := parseChange(line, id, home); isChange {
		return q, true
	}
	var kind, key, waitsUntil, dismissed string
	err := store.ParseLine(line, &kind, &key, &q.Grant.Value, &q.Conversation, &q.Program, &q.Target, &q.Run,
		&q.Project, &waitsUntil, &dismissed)
	if err != nil || kind != grantKind {
		return Question{}, false
	}
	q.Grant.Key = policy.GrantKey(key)
	q.ID = idOf(q.Grant, q.Conversation)
	q.home = home
	q.IsDismissed = dismissed == "true"
	q.WaitsUntil, err = time.Parse(time.RFC3339Nano, waitsUntil)
	return q, err == nil && q.ID == id
}

// IsIncludedIn reports whether g allows all that the question asks for.
func (q Question) IsIncludedIn(g policy.Grant) bool { return includes(g, q.Grant) }
