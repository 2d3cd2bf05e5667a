package hold

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/nofollow"
)

// This file removes and renames the directories above units. The kernel would refuse, since the host has files in them
// that the command has removed, or since they are mount points.

// goneFile returns the file that says how many of the directories above a removed unit look removed too.
func goneFile(unit held.Unit) string { return filepath.Dir(unit.Stored) + "/run-gone" }

func goneLevels(unit held.Unit) int {
	text, _ := os.ReadFile(goneFile(unit)) // Most units have none.
	count, _ := strconv.Atoi(string(text))
	return count
}

// findGone returns the directories that look removed, each before the one above it. One in which the host has put a
// file since is there again.
func (h *Holder) findGone() (gone []string) {
	var marked []string
	for _, unit := range h.units {
		if nofollow.KindOf(unit.Stored) != 0 {
			continue
		}
		dir := unit.Path
		for range min(goneLevels(unit), levels(unit.Path, "")) {
			dir = filepath.Dir(dir)
			marked = append(marked, dir)
		}
	}
	slices.SortFunc(marked, hostfs.ComparePaths)
	for _, dir := range slices.Backward(slices.Compact(marked)) {
		if _, err := h.removalsIn(dir, gone); err == nil {
			gone = append(gone, dir)
		}
	}
	return gone
}

// removalsIn lists a directory of the host's. It fails with ENOTEMPTY if the command sees anything in it.
func (h *Holder) removalsIn(dir string, gone []string) (names []string, err error) {
	names, err = namesIn(dir)
	for _, name := range names {
		path := dir + "/" + name
		unit, _ := h.find(path)
		isRemoved := unit.Path == path && nofollow.KindOf(unit.Stored) == 0
		if !isRemoved && !slices.Contains(gone, path) {
			return nil, unix.ENOTEMPTY
		}
	}
	return names, err
}

// LooksGone reports whether path is, or lies in, a directory that only the host still has.
func (h *Holder) LooksGone(path string) bool {
	return slices.Contains(h.gone, path) || h.isBuried(path)
}

// RemoveFolder is rmdir for a directory above units. If mayGo says so of each of those, it removes them and the
// directory from the host. Otherwise the directory only looks removed.
func (h *Holder) RemoveFolder(dir string, mayGo func(unit string) bool) error {
	return h.locked(func() error {
		if err := h.lookIfStale(); err != nil {
			return err
		}
		// What the user has just put in a unit must not be deleted with it.
		if names, err := h.removalsIn(dir, h.gone); err == nil && len(names) > 0 {
			if err := h.lookBeneath(dir); err != nil {
				return err
			}
		}
		if h.LooksGone(dir) {
			return unix.ENOENT
		}
		names, err := h.removalsIn(dir, h.gone)
		if err != nil {
			return err
		}
		isKept := func(unit string) bool { return nofollow.KindOf(unit) != 0 && !mayGo(unit) }
		if slices.ContainsFunc(h.Beneath(dir), isKept) {
			return h.markGone(dir, 0)
		}
		for _, name := range names {
			if err := removeFromHost(dir + "/" + name); err != nil {
				return err
			}
		}
		if err := h.store.Drop(dir); err != nil {
			return &RefusedError{err}
		}
		// The kernel has detached their layers.
		h.units = slices.DeleteFunc(h.units, func(unit held.Unit) bool { return isBeneath(unit.Path, dir) })
		h.gone = slices.DeleteFunc(h.gone, func(gone string) bool { return isBeneath(gone, dir) })
		for _, path := range h.view.paths() {
			if isBeneath(path, dir) {
				h.view.forget(path)
			}
		}
		h.skipOwnChanges()
		return changeHost(dir, fileop.Call{Kind: fileop.RemoveDir})
	})
}

func removeFromHost(path string) error {
	entry, err := locate(path)
	if err != nil {
		return err
	}
	defer entry.Close()
	return entry.RemoveAll()
}

// RemakeFolder is mkdir for a directory that looks gone.
func (h *Holder) RemakeFolder(dir string) error {
	return h.locked(func() error {
		if err := h.lookIfStale(); err != nil {
			return err
		}
		switch {
		case h.isBuried(dir):
			return unix.ENOENT
		case !h.LooksGone(dir):
			return unix.EEXIST
		}
		return h.markGone(dir, 1)
	})
}

// markGone has the directories from the units up to dir look removed, but for the topmost kept ones.
func (h *Holder) markGone(dir string, kept int) error {
	for _, unit := range h.units {
		if !isBeneath(unit.Path, dir) {
			continue
		}
		count := levels(unit.Path, dir) - kept
		if err := hostfs.Replace(goneFile(unit), []byte(strconv.Itoa(count))); err != nil {
			return &RefusedError{err}
		}
	}
	if err := errors.Join(h.store.Touch(), h.look()); err != nil {
		return &RefusedError{err}
	}
	if err := h.unshown[dir]; err != nil {
		return &RefusedError{err}
	}
	return nil
}

// RenameFolder renames a directory on the host, with the units in it.
func (h *Holder) RenameFolder(from, to string, flags uint) error {
	return h.change([]Target{{Path: from}, {Path: to}}, func(places []place) error {
		if err := fileop.Rename(places[0].Entry, places[1].Entry, flags); err != nil {
			return err
		}
		if err := errors.Join(h.store.Drop(to), h.store.Move(from, to)); err != nil {
			return &RefusedError{errors.Join(err, fileop.Rename(places[1].Entry, places[0].Entry, 0))}
		}
		return h.look()
	})
}
