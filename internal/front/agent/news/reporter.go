package news

import (
	"slices"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
)

// lingerTime is how long a refusal waits for the end of its run. Most runs end sooner, and get one line for all of
// their refusals, with the most urgent first. A server in the background may never end.
const lingerTime = 2 * time.Second

// A Reporter posts the refusals of one run. It is safe for concurrent use.
type Reporter struct {
	// Also, if set, gets all the run's denials so far whenever some are posted.
	Also func(*policy.Spec, []event.Denial)

	box Box
	// mu guards the fields below it.
	mu              sync.Mutex
	pending, posted []event.Denial
}

// Reporter returns a reporter for a new run. It does nothing until something is refused.
func (b Box) Reporter() *Reporter { return &Reporter{box: b} }

// Add takes a denial of a run that is going on.
func (r *Reporter) Add(denial event.Denial, view *policy.View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, denial)
	if len(r.pending) == 1 {
		time.AfterFunc(lingerTime, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.post(r.pending, view)
		})
	}
}

// Finish takes all the denials of a run that has ended. failure is cordon's own error or refusal, or nil.
// view is nil if the command did not start.
func (r *Reporter) Finish(denials []event.Denial, view *policy.View, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if view != nil {
		r.post(denials, view)
	} else if failure != nil {
		r.postNote(failure.Error(), 0)
	}
}

// post leaves a note for those of the denials that have not had one. The caller must hold r.mu.
func (r *Reporter) post(denials []event.Denial, view *policy.View) {
	fresh := slices.DeleteFunc(slices.Clone(denials), func(d event.Denial) bool {
		return slices.ContainsFunc(r.posted, func(p event.Denial) bool { return p.Kind == d.Kind && p.Target == d.Target })
	})
	r.pending = nil
	if len(fresh) == 0 {
		return
	}
	r.posted = append(r.posted, fresh...)
	if r.Also != nil {
		r.Also(&view.Spec, r.posted)
	}
	lines := notes.Notes(fresh, view, "")
	r.postNote(lines[0], len(lines)-1)
}

func (r *Reporter) postNote(note string, more int) {
	// A command that belongs to no conversation is followed by no hook.
	if r.box.conversation.ID != "" {
		_ = r.box.Post(note, more) // The command's output and the log have the refusal too.
	}
}
