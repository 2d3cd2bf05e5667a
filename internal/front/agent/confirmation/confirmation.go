// Package confirmation asks a person through Gemini CLI's own prompt for a command, as that agent shows no forms.
//
// Gemini CLI does not tell a hook how its prompt was answered. It only runs the command or does not. So:
//
//  1. A run that was refused something notes its script with [Book.NoteRefusals]. The hook that follows it calls
//     [Book.Offer], and tells the model. Settings that lack this hook lack that of step 3 too, and so never prompt.
//  2. When the model retries that script, the hook gets a ticket from [Book.Issue], writes it into the command line,
//     and has Gemini CLI prompt with the question.
//  3. Gemini CLI reports that it is showing that command line, which [Book.MarkShown] notes. A release that ignores the
//     hook's wish for a prompt therefore grants nothing.
//  4. If the command line runs, the person has said yes, and [Book.Redeem] makes the grant.
//     A ticket that is left at the person's next message was a no: see [Book.Settle].
//
// A ticket is no use to a model that has seen it. Whatever the model types is wrapped by the hook, and so runs
// confined, where the tickets cannot be reached. Besides, a ticket holds once, and for one script.
package confirmation

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/news"
	"cordon/internal/front/question"
	"cordon/internal/resolve/loader"
)

// Each file of a Book is named by one of these, and then by the hash of its script.
const (
	// refusedPrefix is for the ids of the questions that the script's last run has raised. [Book.Offer] renames it.
	refusedPrefix = "refused-"
	offeredPrefix = "offered-"
	// issuedPrefix is for a ticket, whose file is renamed to shownPrefix when the person sees the prompt.
	issuedPrefix = "issued-"
	shownPrefix  = "shown-"

	maxFileSize = 1 << 20
)

// A Book holds the tickets of one conversation.
type Book struct{ conversation *conversations.Conversation }

// Of returns a conversation's book. It touches no file.
func Of(c *conversations.Conversation) Book { return Book{c} }

func (b Book) path(prefix, script string) string {
	return filepath.Join(b.conversation.NewsDir(), prefix+store.LongName(script))
}

// NoteRefusals notes the questions that a run of script has raised.
func (b Book) NoteRefusals(script string, spec *policy.Spec, denials []event.Denial) error {
	var ids []string
	for _, denial := range denials {
		if q, isOffered := question.About(spec, denial); isOffered {
			ids = append(ids, q.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return hostfs.Replace(b.path(refusedPrefix, script), []byte(store.Line(strings.Join(ids, " "))))
}

// Offer lets a retry of script ask what its last run was refused. It returns what [Book.Next] then does.
func (b Book) Offer(script string) (q question.Question, ok bool) {
	if os.Rename(b.path(refusedPrefix, script), b.path(offeredPrefix, script)) != nil {
		return question.Question{}, false // Most runs are refused nothing.
	}
	return b.Next(script)
}

// Next returns the question that a retry of script would put, if there is one.
func (b Book) Next(script string) (q question.Question, ok bool) {
	var ids string
	text, _ := hostfs.Read(b.path(offeredPrefix, script), maxFileSize) // Most scripts have no such file.
	if store.ParseLine(text, &ids) != nil {
		return question.Question{}, false
	}
	return b.find(strings.Fields(ids)...)
}

// find returns the first question with one of these ids that still needs its answer.
func (b Book) find(ids ...string) (q question.Question, ok bool) {
	questions, err := b.questions()
	if err != nil {
		return question.Question{}, false
	}
	for _, q := range news.Unanswered(questions, b.conversation) {
		if slices.Contains(ids, q.ID) {
			return q, true
		}
	}
	return question.Question{}, false
}

func (b Book) questions() (question.Store, error) {
	sketch, err := b.conversation.Sketch()
	return question.Of(sketch), err
}

// Issue returns a question to put before script runs, with its ticket. If there is none to put, the ticket is "".
func (b Book) Issue(script string) (q question.Question, ticket string) {
	q, ok := b.Next(script)
	// A prompt for this script is still on show, or has been answered with no.
	if !ok || hostfs.Exists(b.path(shownPrefix, script)) {
		return question.Question{}, ""
	}
	ticket = rand.Text()
	if hostfs.Replace(b.path(issuedPrefix, script), []byte(store.Line(store.LongName(ticket), q.ID))) != nil {
		return question.Question{}, "" // The script runs as it would without a question.
	}
	return q, ticket
}

// readTicket returns the hash of the ticket in a file, and the id of its question. Both are "" if it has none.
func readTicket(file string) (hash, id string) {
	text, _ := hostfs.Read(file, maxFileSize)
	_ = store.ParseLine(text, &hash, &id)
	return hash, id
}

// MarkShown notes that the person is being shown the prompt for a ticket.
func (b Book) MarkShown(script, ticket string) error {
	if hash, _ := readTicket(b.path(issuedPrefix, script)); hash != store.LongName(ticket) {
		return nil
	}
	return os.Rename(b.path(issuedPrefix, script), b.path(shownPrefix, script))
}

// Redeem takes the run of a ticket's command line for a yes, which holds for the conversation.
// request is that of the conversation's commands.
func (b Book) Redeem(script, ticket string, request loader.Request) error {
	file := b.path(shownPrefix, script)
	hash, id := readTicket(file)
	if hash != store.LongName(ticket) || os.Remove(file) != nil {
		return errors.New("nothing was allowed, as cordon has not seen Gemini CLI ask the user")
	}
	return b.answer(id, question.ForConversation, request)
}

// Settle takes each prompt that was shown, and whose command has not run, for a no. Call it between the model's turns.
func (b Book) Settle() error {
	entries, _ := os.ReadDir(b.conversation.NewsDir()) // There is no directory until something is refused.
	var failure error
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), shownPrefix) {
			continue
		}
		file := filepath.Join(b.conversation.NewsDir(), entry.Name())
		if _, id := readTicket(file); id != "" && os.Remove(file) == nil {
			failure = errors.Join(failure, b.answer(id, question.No, loader.Request{}))
		}
	}
	return failure
}

func (b Book) answer(id string, answer question.Answer, request loader.Request) error {
	q, isOpen := b.find(id)
	if !isOpen {
		return nil // It has been answered elsewhere meanwhile.
	}
	questions, err := b.questions()
	if err == nil {
		_, err = questions.Answer(request, q, answer)
	}
	return err
}
