// Package outside gets a refusal to the person while a whole agent is confined. The agent has the terminal, and
// whatever it shows there a command could forge. So the question is put in another terminal, the desktop says that one
// waits, and the model is told what to do meanwhile.
package outside

import (
	"context"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
	"cordon/internal/front/question"
	"cordon/internal/supervise/run"
)

// Where tells the user where the questions appear.
const Where = "when the agent is refused something, answer in another terminal in this project: " +
	"cordon allow lists the questions, and cordon log --follow asks each as it comes"

// Notes returns the notes that the model gets for a denial.
func Notes(d event.Denial, view *policy.View) []string {
	lines := notes.Notes([]event.Denial{d}, view, "")
	switch {
	case d.Fix == "" || !view.TakesGrants || d.Reason == event.ReasonHeld:
		return lines
	case d.Grant.Key.IsNetwork():
		return append(lines, "you may retry once the user has allowed it, in another terminal")
	}
	return append(lines, "once the user has allowed it, they have to start the agent again")
}

// A Bell tells the desktop of the questions of one run. It is safe for concurrent use.
type Bell struct {
	Spec *policy.Spec
	// Show shows a notification.
	Show func(title, body string)

	mu sync.Mutex
	// rung has the hosts for which a connection has waited, and which therefore have had their notification.
	rung event.List[policy.Host]
}

// Denied rings for a denial whose question has been stored, if a person may still be asked that.
func (b *Bell) Denied(d event.Denial) {
	if d.Reason == event.ReasonHeld {
		b.Show("cordon: run cordon allow to answer", "A command has changed a protected file, and the change is held")
		return
	}
	questions := question.Of(b.Spec)
	q, isOffered := question.About(b.Spec, d)
	if isOffered && !b.hasRungFor(d.Destination.Host) && questions.IsOpen(q) {
		b.Show("cordon: run cordon allow to answer", q.Attempt())
	}
}

func (b *Bell) hasRungFor(host policy.Host) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rung.Has(host)
}

// Wrap returns an asker that also rings for a connection which waits, as that is no denial yet.
func (b *Bell) Wrap(asker run.Asker) run.Asker { return ringingAsker{asker, b} }

type ringingAsker struct {
	run.Asker
	bell *Bell
}

func (a ringingAsker) Wait(ctx context.Context, refusal event.Refusal) {
	// The question is stored only inside Wait, which returns at once if there is none.
	const delay = 300 * time.Millisecond
	timer := time.AfterFunc(delay, func() { a.bell.waits(refusal.To.Host) })
	defer timer.Stop()
	a.Asker.Wait(ctx, refusal)
}

func (b *Bell) waits(host policy.Host) {
	b.mu.Lock()
	isNew := b.rung.Add(host, len(host.String()))
	b.mu.Unlock()
	if isNew {
		b.Show("cordon: answer in cordon log --follow", "A connection to "+host.String()+" waits for you")
	}
}
