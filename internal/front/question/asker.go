package question

import (
	"context"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/supervise/run"
)

const (
	// LongestWait is how long refused connections wait for the answer to one question.
	LongestWait = 30 * time.Second

	pollInterval = 100 * time.Millisecond
)

// An asker lets the refused connections of one run wait for their answers.
type asker struct {
	Store
	runID string
	// mu makes connections that are refused together agree on one time to wait until.
	mu sync.Mutex
}

// NewAsker returns what lets a run's refused connections wait for a person's answer. They wait for [LongestWait] at
// most, only while somebody attends, and only in a conversation. It touches no file until a connection is refused.
func NewAsker(spec *policy.Spec, runID string) run.Asker {
	return &asker{Store: Of(spec), runID: runID}
}

// CanWait implements [run.Asker].
func (a *asker) CanWait(policy.Host) bool {
	conversation := a.spec.Conversation
	if conversation == "" || !a.spec.TakesGrants || !a.IsAttended(conversation) {
		return false
	}
	return !a.historyOf(conversation).hasAskedTooMuch()
}

// Wait implements [run.Asker].
func (a *asker) Wait(ctx context.Context, refusal event.Refusal) {
	if !a.CanWait(refusal.To.Host) {
		return
	}
	q, isAsked := a.ask(refusal)
	if !isAsked {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, min(time.Until(q.WaitsUntil), LongestWait))
	defer cancel()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for a.mayBeAnswered(q) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// mayBeAnswered reports whether it is still worth waiting for a question's answer.
func (a *asker) mayBeAnswered(q Question) bool {
	q, isStored := a.stored(q)
	return isStored && !q.IsDismissed && a.IsOpen(q) && a.IsAttended(q.Conversation)
}

// ask stores the question for a refusal, with the time until which connections wait for it. That time is set only
// once, so that a program's retries do not each wait anew for a person who has gone away.
func (a *asker) ask(refusal event.Refusal) (q Question, isAsked bool) {
	// The recorder knows which grant a refusal needs, and which refusals programs expect and carry on after.
	r := recorder.New(&policy.View{Spec: *a.spec, HasMounts: true})
	r.AddTraffic(event.TrafficReport{Refusals: []event.Refusal{refusal}})
	const sawChanges, failed = true, true
	for _, denial := range r.Summary(sawChanges, failed).Denials {
		if denial.Kind == event.KindConnect {
			q, isAsked = About(a.spec, denial)
		}
	}
	if !isAsked {
		return Question{}, false
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	stored, isStored := a.stored(q)
	if isStored && (stored.IsDismissed || !stored.WaitsUntil.IsZero()) {
		return stored, true
	}
	q.Run = a.runID
	q.WaitsUntil = time.Now().Add(LongestWait)
	return q, a.put(q) == nil // A question that cannot be stored gets no answer, so the connection fails at once.
}
