package hold

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/held"
	"cordon/internal/enforce/mountns"
	"cordon/internal/supervise/nofollow"
)

// Follow catches up with what other runs, the user and the host have done to the units. It costs one system call if
// nothing is held. It reports whether it has changed a mount, after which the host's file may need its own again.
//
// A unit that cannot be shown leaves the host's version in view, which is protected as ever. [Holder.Finish] tells why.
func (h *Holder) Follow() (hasChanged bool) {
	// The host's changes move no stamp. With many units, looking for those must not take up most of the time.
	const shortest, longest, pausePerLook = 250 * time.Millisecond, 2 * time.Second, 10
	interval := min(max(shortest, pausePerLook*h.lookTook), longest)
	isDue := len(h.units)+len(h.unshown) > 0 && time.Since(h.lastLook) > interval
	if !isDue && h.store.Stamp() == h.stamp {
		return false
	}
	before := h.view.changes
	stamp := h.store.Stamp()
	// A repository that has had held changes and has none left needs no lock.
	if h.locks == nil {
		if units, err := h.store.Units(); len(units) == 0 && err == nil {
			h.stamp = stamp
			return false
		}
	}
	if err := h.locked(h.look); err != nil {
		h.stamp, h.lastLook = stamp, time.Now()
		h.unshown = map[string]error{h.spec.Workspace: err}
	}
	return h.view.changes != before
}

// look makes the view show the store as it is. The caller has the lock.
func (h *Holder) look() error {
	h.stamp, h.lastLook = h.store.Stamp(), time.Now()
	defer func() { h.lookTook = time.Since(h.lastLook) }()
	units, err := h.store.Units()
	if err != nil {
		return &RefusedError{err}
	}
	h.units = slices.DeleteFunc(units, func(unit held.Unit) bool { return !h.CanHold(unit.Path) })
	h.gone = h.findGone()
	h.unshown = map[string]error{}
	h.view.followMoves()
	h.takeOffUnwanted()
	for _, unit := range h.units {
		h.known[unit.Path] = true
		if !h.isBuried(unit.Path) {
			h.NoteUnshown(unit.Path, h.show(unit))
		}
	}
	for _, dir := range h.gone {
		if !h.isBuried(dir) {
			h.NoteUnshown(dir, h.view.set(dir, mountns.Cover{IsMissing: true, IsDir: true}))
		}
	}
	return nil
}

// skipOwnChanges spares the next call a look at every unit, after changes that the view shows already. Other runs have
// made none meanwhile, as the caller has the lock. One that the user has made just then waits for the next regular look.
func (h *Holder) skipOwnChanges() { h.stamp = h.store.Stamp() }

// lookIfStale is look for a call, which must act on the units as they are.
func (h *Holder) lookIfStale() error {
	if h.store.Stamp() == h.stamp && !h.lastLook.IsZero() {
		return nil
	}
	return h.look()
}

// lookBeneath is look for a call that concerns only the units beneath a directory. It looks at the others only if the
// host has changed one of those, so that removing many folders does not take quadratic time.
func (h *Holder) lookBeneath(dir string) error {
	isElsewhere := func(unit held.Unit) bool { return !isBeneath(unit.Path, dir) }
	if h.store.Refresh(slices.DeleteFunc(slices.Clone(h.units), isElsewhere)) != nil {
		return h.look()
	}
	return h.lookIfStale()
}

// NoteUnshown records the reason, if there is one, for which the command is shown the host's version of path.
func (h *Holder) NoteUnshown(path string, err error) {
	if err == nil {
		return
	}
	if h.unshown == nil {
		h.unshown = map[string]error{}
	}
	h.unshown[path] = err
}

// isBuried reports whether path lies in a directory that looks removed, where no mount can be reached.
func (h *Holder) isBuried(path string) bool {
	return slices.ContainsFunc(h.gone, func(dir string) bool { return isBeneath(path, dir) })
}

func (h *Holder) takeOffUnwanted() {
	for _, path := range h.view.paths() {
		unit, _ := h.find(path)
		isWanted := unit.Path == path || slices.Contains(h.gone, path) || h.view.byPath[path].isCover()
		if h.ownVersions[path] {
			isWanted = unit.Path != ""
		}
		if !isWanted && !h.isBuried(path) {
			h.NoteUnshown(path, h.view.set(path, mountns.Cover{}))
		}
	}
}

// show mounts one unit as it is stored.
func (h *Holder) show(unit held.Unit) error {
	if stored := nofollow.KindOf(unit.Stored); stored != 0 {
		if err := h.makeMountPoint(unit.Path, stored == unix.S_IFDIR); err != nil {
			return err
		}
		source, versions := unit.Stored, h.store.OwnVersions(unit)
		if slices.Contains(versions, held.OwnVersion{Path: unit.Path, IsHosts: true}) {
			source = unit.Path
		}
		if err := h.view.set(unit.Path, mountns.Cover{Source: source}); err != nil {
			return err
		}
		return h.showOwnVersions(unit, versions)
	}
	if err := clearMountPoint(unit.Path); err != nil {
		return err
	}
	onHost := nofollow.KindOf(unit.Path)
	if onHost == 0 {
		return h.view.set(unit.Path, mountns.Cover{})
	}
	return h.view.set(unit.Path, mountns.Cover{IsMissing: true, IsDir: onHost == unix.S_IFDIR})
}
