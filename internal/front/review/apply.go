package review

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"cordon/internal/base/policy"
)

// OnConflict says what Apply does about paths that the host has changed too.
type OnConflict uint8

// The ways to handle a conflict.
const (
	Refuse    OnConflict = iota // Nothing at all is applied.
	Skip                        // The conflicting changes stay pending, and the others are applied.
	Overwrite                   // The host's versions are lost.
)

// An Outcome is what Apply has done.
type Outcome struct {
	// Applied counts the changes that were made, and Left those that are still pending.
	Applied, Left int
	// Held has the changes that were asked for, but are refused or in conflict.
	Held []Change
}

// Apply makes the changes at and beneath paths in the workspace, or all changes if there are no paths. The upper
// directory stays whole until they are on the disk, so a failure or a crash loses nothing.
func (r *Review) Apply(paths []string, onConflict OnConflict, progress Progress) (Outcome, error) {
	if err := r.lockExclusive(); err != nil {
		return Outcome{}, err
	}
	defer r.unlock()
	p, err := r.Pending(progress)
	if err != nil {
		return Outcome{}, err
	}
	selected, err := p.Select(paths)
	if err != nil {
		return Outcome{}, err
	}
	ready, held := holdBack(selected, onConflict)
	nothingApplied := Outcome{Left: len(p.Changes), Held: held}
	isConflict := func(c Change) bool { return c.Conflict && c.Refusal == "" }
	if onConflict == Refuse && slices.ContainsFunc(held, isConflict) {
		return nothingApplied, nil
	}
	// The bases are saved before the host is changed. Otherwise the scan after an interrupted apply would take the
	// applied files for bases.
	if err := p.saveBases(); err != nil {
		return nothingApplied, err
	}
	if len(ready) == 0 {
		return nothingApplied, nil
	}
	p.recordWritten(ready)
	err = p.install(ready)
	if err := errors.Join(err, p.close()); err != nil {
		return Outcome{}, &policy.Error{Cause: err.Error(), Hint: "nothing is lost; mend that, and apply again"}
	}
	if len(ready) == len(p.Changes) {
		return Outcome{Applied: len(ready)}, p.discardLayer()
	}
	err = p.forgetApplied(ready)
	return Outcome{Applied: len(ready), Left: len(p.Changes), Held: held}, err
}

// holdBack separates the changes that can be applied from those that are refused or in conflict. A change that
// depends on a held one is in neither list: the removal of a directory above it, and anything inside a directory
// that will not be created.
func holdBack(changes []Change, onConflict OnConflict) (ready, held []Change) {
	isHeld := func(c Change) bool { return c.Refusal != "" || c.Conflict && onConflict != Overwrite }
	isAboveHeld := map[string]bool{}
	for _, c := range changes {
		if isHeld(c) {
			held = append(held, c)
			addParents(isAboveHeld, c.Path)
		}
	}
	isMissingDir := map[string]bool{}
	for _, c := range changes {
		wouldRemoveHeld := c.needsRemoval() && isAboveHeld[c.Path]
		if isHeld(c) || wouldRemoveHeld || isMissingDir[filepath.Dir(c.Path)] {
			isMissingDir[c.Path] = !c.host.IsDir()
			continue
		}
		ready = append(ready, c)
	}
	return ready, held
}

// forgetApplied follows an apply of only some changes. It takes those out of the upper directory, gives them the
// host's new state as their bases, and scans for what is still pending.
func (p *Pending) forgetApplied(applied []Change) error {
	if err := p.unlinkFromUpper(applied); err != nil {
		return errors.Join(err, p.close())
	}
	if err := p.renewBases(applied); err != nil {
		return errors.Join(err, p.close())
	}
	p.stored = p.bases
	if err := p.scan(0); err != nil {
		return err
	}
	return p.saveBases()
}

// unlinkFromUpper lets the host's files show through the overlay again. Directories stay, since they may hold other
// changes. So does anything under an opaque directory, where its absence would mean that it is deleted.
func (p *Pending) unlinkFromUpper(applied []Change) error {
	for _, c := range applied {
		if c.isUnderOpaque || c.next.IsDir() {
			continue
		}
		if err := p.upper.Unlink(c.Path, 0); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pending) renewBases(applied []Change) error {
	now := time.Now().UnixNano()
	for _, c := range applied {
		if !c.next.Exists() {
			delete(p.bases, c.Path)
			continue
		}
		host, err := p.host.Stat(c.Path)
		if err != nil {
			return err
		}
		p.bases[c.Path] = base{Node: host, since: now, sum: noSum}
	}
	return nil
}
