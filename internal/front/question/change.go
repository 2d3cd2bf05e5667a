package question

import (
	"errors"
	"slices"
	"strconv"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/front/consent"
)

// This file has the second kind of question: whether to apply a held change to a protected file.

const (
	// changeKind is the first field of such a question where it is stored.
	changeKind = "change"
	// changeKey stands where the other kind has the key of its grant. The value is the file's path, so that a no holds
	// for all later versions of that file.
	changeKey policy.GrantKey = "change"

	// maxDifference is how many lines of a difference an agent's form is sure to have room for.
	maxDifference = 24
)

// IsChange reports whether the question is about a held change. A yes applies that, and grants nothing.
func (q Question) IsChange() bool { return q.Grant.Key == changeKey }

// AboutChange returns the question for a held change. ok is false if its difference takes more than maxLines: a yes must
// not be a blind one.
func AboutChange(change consent.Pending, home string, maxLines int) (q Question, ok bool) {
	q = Question{Grant: policy.Grant{Key: changeKey, Value: change.Path}, Digest: change.Digest, home: home}
	if !change.CanApply() || len(q.shownValue()) > maxShown {
		return Question{}, false
	}
	q.Difference, ok = change.Brief(maxLines)
	q.ID = q.id()
	return q, ok
}

// aboutHeld is [About] for a denial that tells of a held change.
func aboutHeld(spec *policy.Spec, d event.Denial) (q Question, ok bool) {
	changes, _ := consent.Here(spec) // The note names the command, which reports what cannot be read.
	i := slices.IndexFunc(changes, func(p consent.Pending) bool { return p.Path == d.Target && p.CanApply() })
	if i < 0 {
		return Question{}, false
	}
	q, ok = AboutChange(changes[i], spec.Home, maxDifference)
	q.Conversation, q.Project = spec.Conversation, spec.Session.Project
	q.ID = q.id()
	return q, ok
}

func (q Question) changeLine() string {
	return store.Line(changeKind, q.Grant.Value, q.Digest, q.Difference, q.Conversation, q.Run, q.Project,
		strconv.FormatBool(q.IsDismissed))
}

func parseChange(line, id, home string) (q Question, ok bool) {
	var kind, dismissed string
	err := store.ParseLine(line, &kind, &q.Grant.Value, &q.Digest, &q.Difference, &q.Conversation, &q.Run, &q.Project,
		&dismissed)
	q.Grant.Key = changeKey
	q.ID = q.id()
	q.home = home
	q.IsDismissed = dismissed == "true"
	return q, err == nil && kind == changeKind && q.ID == id
}

// isOutdated reports whether the question's change has been applied, discarded or changed again.
func (s Store) isOutdated(q Question) bool {
	if !q.IsChange() {
		return false
	}
	_, isHeld := consent.WithDigest(s.spec, q.Digest)
	return !isHeld
}

// applyChange applies exactly the change that the question has shown.
func (s Store) applyChange(q Question) ([]string, error) {
	change, isHeld := consent.WithDigest(s.spec, q.Digest)
	if !isHeld {
		return nil, errors.New("nothing was applied, because " + q.shownValue() + " has changed again")
	}
	line, err := change.ApplyBrief(q.Difference)
	if err != nil {
		return nil, err
	}
	return []string{line}, s.record(q, Always)
}
