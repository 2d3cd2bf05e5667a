package hold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/held"
	"cordon/internal/supervise/fileop"
)

// A Target is a path that a call changes. Unit is the path of its unit, which need not be stored yet. It is empty for a
// path that the command may change on the host, which is the other side of a rename or a link.
type Target struct{ Path, Unit string }

// A place is where the file of a [Target] really is.
type place struct {
	fileop.Entry
	path string
	// unit is the zero value for a file of the host's.
	unit held.Unit
}

func (p place) isHeld() bool       { return p.unit.Path != "" }
func (p place) isUnitItself() bool { return p.unit.Path == p.path }

// open returns a target's place, which must be closed. It stores the target's unit if need be.
func (h *Holder) open(target Target) (place, error) {
	p := place{path: target.Path}
	var err error
	if h.isBuried(target.Path) {
		return p, unix.ENOENT
	}
	if target.Unit == "" {
		// In the view, the kernel refuses what it would refuse the command, and a mask stands in for a secret.
		p.Entry, err = fileop.Locate(h.view.root, target.Path[1:])
		return p, err
	}
	if h.store.Reveals(target.Path) {
		return p, &RefusedError{errSecret}
	}
	if p.unit, err = h.begin(target); err != nil {
		return p, err
	}
	inUnit := filepath.Base(p.unit.Stored) + target.Path[len(p.unit.Path):]
	p.Entry, err = locateIn(filepath.Dir(p.unit.Stored), inUnit)
	return p, err
}

// begin returns a target's unit, which the view shows and which no other run will settle.
func (h *Holder) begin(target Target) (held.Unit, error) {
	h.lastChange = time.Now()
	unit, isStored := h.find(target.Path)
	if isStored && h.uses[unit.Stored] != nil {
		return unit, nil
	}
	if !isStored && len(h.Beneath(target.Unit)) > 0 {
		return unit, &RefusedError{errors.New("a change inside it is held already")}
	}
	path := target.Unit
	if isStored {
		path = unit.Path
	}
	use, err := h.store.Begin(path)
	if err != nil {
		return unit, &RefusedError{err}
	}
	if earlier := h.uses[use.Stored]; earlier != nil {
		earlier.End()
	}
	h.uses[use.Stored], h.entries[use.Stored] = use, countEntries(use.Stored, held.MaxEntries)
	if !h.CanHold(use.Path) {
		return unit, &RefusedError{errors.New("this run's policy has a rule of its own there")}
	}
	if !slices.Contains(h.units, use.Unit) {
		h.units = append(h.units, use.Unit)
	}
	return use.Unit, nil
}

// admit is for a call that puts a file at p. isDir says of which type.
func (h *Holder) admit(p place, isDir bool) error {
	if !p.isHeld() {
		return nil
	}
	if p.Type() != 0 {
		return nil
	}
	if p.isUnitItself() {
		if isDir && held.HasPolicyName(p.path) {
			// The host would get a directory to mount on, and no run starts with that for a policy.
			return &RefusedError{errors.New("a policy cannot be a folder")}
		}
		if !canMountOn(p.path, isDir) {
			return &RefusedError{ErrOtherType}
		}
		// Where the host's directory cannot be written, this fails as the call would.
		return h.makeMountPoint(p.path, isDir)
	}
	// The count is only ever raised, and is taken anew when it reaches the bound.
	stored := p.unit.Stored
	if h.entries[stored] >= held.MaxEntries {
		h.entries[stored] = countEntries(stored, held.MaxEntries)
	}
	if h.entries[stored] >= held.MaxEntries {
		return &RefusedError{fmt.Errorf("its folder would have more than %d files", held.MaxEntries)}
	}
	h.entries[stored]++
	return nil
}

// change calls do with the places of the targets, and then shows what has become of them.
func (h *Holder) change(targets []Target, do func([]place) error) error {
	return h.locked(func() error {
		if err := h.lookIfStale(); err != nil {
			return err
		}
		var places []place
		for _, target := range targets {
			p, err := h.open(target)
			if err != nil {
				return err
			}
			defer p.Close()
			places = append(places, p)
		}
		err := do(places)
		for _, p := range places {
			if showErr := h.showChanged(p); showErr != nil && err == nil {
				err = &RefusedError{showErr}
			}
		}
		h.skipOwnChanges()
		return err
	})
}

// showChanged tells the other runs if a unit needs another mount, and makes that.
func (h *Holder) showChanged(p place) error {
	if !p.isHeld() {
		return nil
	}
	h.known[p.unit.Path] = true
	before := h.view.changes
	if err := h.show(p.unit); err != nil {
		return err
	}
	if h.view.changes == before {
		return nil
	}
	return h.store.Touch()
}

// Do carries out a call on a file in a unit. It returns a file only for an open, and the caller must close that.
func (h *Holder) Do(target Target, call fileop.Call) (opened *os.File, err error) {
	err = h.change([]Target{target}, func(places []place) (err error) {
		p := places[0]
		if call.Kind != fileop.Unlink && p.Type() == unix.S_IFREG {
			if err := h.refuseUsingMaskedCopy(p); err != nil {
				return err
			}
		}
		if call.Creates() {
			if err := h.admit(p, call.Kind == fileop.MakeDir); err != nil {
				return err
			}
		}
		if call.Kind == fileop.Unlink && p.isUnitItself() && p.Type() != 0 && p.Type() != unix.S_IFDIR {
			return h.unlinkUnit(p.unit)
		}
		opened, err = p.Do(call)
		return err
	})
	if err != nil && opened != nil {
		_ = opened.Close()
		return nil, err
	}
	return opened, err
}

// Enter shows a directory's unit before a process makes that its working directory. The process would otherwise stay
// on the host's version, and not see what it changes. A large tree is not copied merely for that.
func (h *Holder) Enter(target Target) {
	const small = 200
	if _, isStored := h.find(target.Path); !isStored && countEntries(target.Unit, small) >= small {
		return
	}
	// After a failure the process is in the host's version, and a change that it tries gets the note.
	_ = h.change([]Target{target}, func(places []place) error {
		h.entered[places[0].unit.Stored] = true
		return nil
	})
}

// CopyAhead stores and shows a directory's unit before its first change. A very large tree is left as it is.
func (h *Holder) CopyAhead(target Target) {
	const large = 2000
	if countEntries(target.Unit, large) < large {
		// After a failure the command has the host's version, and a change that it tries gets the note.
		_ = h.change([]Target{target}, func([]place) error { return nil })
	}
}

// unlinkUnit keeps the file if its removal cannot be shown, as on a machine that is out of network namespaces.
func (h *Holder) unlinkUnit(unit held.Unit) error {
	aside := filepath.Dir(unit.Stored) + "/tmp-removed"
	if err := os.Rename(unit.Stored, aside); err != nil {
		return &RefusedError{err}
	}
	if err := h.show(unit); err != nil {
		return &RefusedError{errors.Join(err, os.Rename(aside, unit.Stored))}
	}
	return errors.Join(os.Remove(aside), h.store.Touch())
}

// Rename carries out a rename of which at least one side is in a unit. mayHold is as in [fileop.Copy].
func (h *Holder) Rename(from, to Target, flags uint, mayHold func(name string) bool) error {
	return h.change([]Target{from, to}, func(places []place) error {
		source, target := places[0], places[1]
		if source.Type() == 0 {
			return unix.ENOENT
		}
		if err := h.refuseUsingMaskedCopy(source); err != nil {
			return err
		}
		isDir := source.Type() == unix.S_IFDIR
		if err := h.admit(target, isDir); err != nil {
			return err
		}
		if !source.isHeld() || !target.isHeld() {
			return h.copyOf(source, target, mayHold).Rename(flags)
		}
		swapsTypes := flags&unix.RENAME_EXCHANGE != 0 && target.Type() != 0 && (target.Type() == unix.S_IFDIR) != isDir
		if swapsTypes && (source.isUnitItself() || target.isUnitItself()) {
			return &RefusedError{ErrOtherType}
		}
		if isDir && source.unit != target.unit {
			return h.copyOf(source, target, func(string) bool { return true }).Rename(flags) // That has bounds.
		}
		return fileop.Rename(source.Entry, target.Entry, flags)
	})
}

// Link puts a copy of a file in a unit, in place of a hard link. A real one would let the command change the stored file
// by its other name.
func (h *Holder) Link(from, to Target) error {
	return h.change([]Target{from, to}, func(places []place) error {
		if err := h.refuseUsingMaskedCopy(places[0]); err != nil {
			return err
		}
		if err := h.admit(places[1], false); err != nil {
			return err
		}
		return h.copyOf(places[0], places[1], nil).Link()
	})
}

func (h *Holder) copyOf(from, to place, mayHold func(name string) bool) fileop.Copy {
	c := fileop.Copy{From: from.Entry, To: to.Entry, MayHold: mayHold}
	c.MaxBytes, c.MaxEntries = held.MaxBytes, held.MaxEntries
	if to.isHeld() && from.Type() == unix.S_IFDIR {
		c.MaxEntries -= countEntries(to.unit.Stored, held.MaxEntries)
		h.entries[to.unit.Stored] = held.MaxEntries // This has the next call count them.
	}
	return c
}
