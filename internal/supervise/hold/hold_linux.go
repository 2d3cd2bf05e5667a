// Package hold lets a command change protected paths in its own view, while the host's files stay as they are.
//
// Package held stores a version of each such path, which is called a unit. This package makes the command's changes to
// that version, and mounts it read-only over the path. So the command never changes the store's structure itself, and
// all that it gets of the store is an open regular file.
//
// Which paths are units is for package units to say. Start at [Holder.Do] in calls_linux.go. show_linux.go keeps the view in
// step with the store, by the mounts of layers_linux.go. folders_linux.go removes and renames the directories above
// units, and excludes_linux.go keeps git from listing what has been removed.
package hold

import (
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/enforce/mountns"
	"cordon/internal/supervise/nofollow"
)

// A Unit is a protected path whose changes are held.
type Unit struct {
	Path string
	// Governs is as [policy.Rule.Governs].
	Governs string
}

// A LayFunc takes the steps of [mountns.Cover.Steps] in the command's namespaces.
type LayFunc func(cover mountns.Cover, dir int, name string, replaces bool) error

// A RefusedError says that a change cannot be held. Any other error of a call is the errno that the command gets.
type RefusedError struct{ Cause error }

func (e *RefusedError) Error() string { return "the change cannot be held: " + e.Cause.Error() }

// A Holder holds the changes of one run. One goroutine at a time may use it.
type Holder struct {
	spec  *policy.View
	store held.Store
	view  layers

	// locks is nil until something is held. Its mutex is taken to change a unit or to mount one, since the host's mount
	// points are shared by all runs. Its other bytes say which runs need a placeholder.
	locks *store.LockFile
	// placeholders has the paths at which this run has needed one.
	placeholders map[string]bool

	// units has what the view shows, as of the store's stamp and the time of the last look.
	units    []held.Unit
	stamp    hostfs.Version
	lastLook time.Time
	lookTook time.Duration
	// gone has the directories that look removed, since all that the host has in them does.
	gone []string
	// known has the paths that are or were units in this run.
	known map[string]bool
	// ownVersions has the paths in units at which a masked copy is covered by this run's version.
	ownVersions map[string]bool
	// excludes has the files of excludes that have a cover.
	excludes []string

	// uses has the units that this run has changed, by their stored paths. entries counts the files in each.
	uses    map[string]*held.Use
	entries map[string]int
	// entered has those of them in which a process may have its working directory.
	entered map[string]bool
	// lastChange is when the command last changed a unit.
	lastChange time.Time
	news       []held.Change
	// unshown has the reason for each unit that could not be shown at the last look.
	unshown map[string]error
}

// New returns the Holder of a run. root is a file descriptor of the command's root directory. It does no I/O.
func New(spec *policy.View, root int, lay LayFunc) *Holder {
	return &Holder{spec: spec, store: held.Of(&spec.Spec), view: layers{root: root, lay: lay}}
}

// UnitOf returns the path of the unit that the view shows at or above path.
func (h *Holder) UnitOf(path string) (unit string, ok bool) {
	found, ok := h.find(path)
	return found.Path, ok
}

func (h *Holder) find(path string) (held.Unit, bool) {
	for _, unit := range slices.Backward(h.units) {
		if hostfs.Within(path, unit.Path) {
			return unit, true
		}
	}
	return held.Unit{}, false
}

// Beneath returns the paths of the units that lie beneath a directory.
func (h *Holder) Beneath(dir string) (paths []string) {
	for _, unit := range h.units {
		if isBeneath(unit.Path, dir) {
			paths = append(paths, unit.Path)
		}
	}
	return paths
}

func isBeneath(path, dir string) bool { return path != dir && hostfs.Within(path, dir) }

// IsApplied reports whether what the host has at path is a held change that any run, or the user, has applied.
func (h *Holder) IsApplied(path string) bool {
	if nofollow.KindOf(path) != 0 {
		return h.store.HasInstalled(path)
	}
	for unit := range h.known {
		if hostfs.Within(path, unit) {
			return true
		}
	}
	return false
}

// CanHold reports whether this run's policy lets path be a unit. The mount of that would bury a grant beneath it.
func (h *Holder) CanHold(path string) bool {
	if rule := h.spec.Decide(path); rule.Path == path && IsRemovableSecret(rule) {
		return true
	}
	for _, rule := range h.spec.Rules {
		if hostfs.Within(rule.Path, path) && rule.Access != policy.ReadOnly && rule.Masking == nil {
			return false
		}
	}
	if rule, isProtected := h.spec.Protection(path); isProtected {
		return rule.Holds
	}
	return h.spec.Decide(path).Access == policy.Writable
}

// IsRemovableSecret reports whether a rule masks or hides a file in a checkout that may be removed as a whole. The
// file's removal is held until the checkout goes, and no other change to it is.
func IsRemovableSecret(rule policy.Rule) bool {
	return (rule.Masking != nil || rule.Access == policy.Hidden) && rule.Governs != ""
}

// locked calls do while no other run changes a unit or its mount point.
func (h *Holder) locked(do func() error) error {
	if err := h.lock(); err != nil {
		return &RefusedError{err}
	}
	defer func() { _ = h.locks.Unlock() }() // It cannot fail for a lock that this process has.
	return do()
}

// runningByte is the byte of the locks that all runs share. It lies beyond those for placeholders.
const runningByte = 1 << 49

func (h *Holder) lock() error {
	if h.locks != nil {
		return h.locks.Lock()
	}
	if err := os.MkdirAll(h.store.Folder(), 0o700); err != nil {
		return err
	}
	locks, err := store.OpenLockFile(h.store.Folder() + "/run-locks")
	if err != nil {
		return err
	}
	h.locks = &locks
	h.placeholders, h.known, h.ownVersions = map[string]bool{}, map[string]bool{}, map[string]bool{}
	h.uses, h.entries, h.entered = map[string]*held.Use{}, map[string]int{}, map[string]bool{}
	if err := h.locks.Share(runningByte); err != nil {
		return err
	}
	if err := h.locks.Lock(); err != nil {
		return err
	}
	_ = h.store.FollowBranches() // If that fails, the changes stay held.
	return nil
}

// UndoRemoval shows the host's file at path again, if its removal is held.
func (h *Holder) UndoRemoval(path string) error {
	unit, _ := h.find(path)
	if unit.Path != path || nofollow.KindOf(unit.Stored) != 0 {
		return nil
	}
	return h.locked(func() error { return errors.Join(h.store.Drop(path), h.look()) })
}

// HoldSettings replaces the held settings of one of git's config files. [Holder.Finish] tells of them.
func (h *Holder) HoldSettings(path string, settings []held.Setting) error {
	return h.locked(func() error {
		return h.store.UpdateSettings(path, func([]held.Setting) ([]held.Setting, error) { return settings, nil })
	})
}

// An Outcome is what the user must be told at the end of a run.
type Outcome struct {
	// News has the changes that stay held, and that no note has told of yet.
	News []held.Change
	// Unshown has the reason for each held path of which the command was shown the host's version.
	Unshown map[string]error
}

// Finish settles the held changes, and takes this run's placeholders off the host. Call it once no process is left.
// isHarmless is as for [held.Store.Settle].
func (h *Holder) Finish(isHarmless func(path, content string) bool) (Outcome, error) {
	h.view.close()
	if h.locks == nil {
		return Outcome{Unshown: h.unshown}, nil
	}
	defer h.locks.Close()
	if err := h.lock(); err != nil {
		return Outcome{}, err
	}
	err := h.settle(slices.Collect(maps.Values(h.uses)), isHarmless)
	for path := range h.placeholders {
		if !h.locks.IsHeldByOther(placeholderByte(path)) {
			err = errors.Join(err, removePlaceholder(path))
		}
	}
	if !h.locks.IsHeldByOther(runningByte) {
		_ = h.store.RecordBranches() // Without the record, the changes stay held on every branch.
	}
	return Outcome{News: h.news, Unshown: h.unshown}, err
}

func (h *Holder) settle(uses []*held.Use, isHarmless func(path, content string) bool) error {
	for _, use := range uses {
		delete(h.uses, use.Stored)
	}
	news, err := h.store.Settle(uses, isHarmless)
	h.news = append(h.news, news...)
	return err
}

// SettleIfQuiet is for a run that lasts for hours, whose end the host's files should not have to wait for. It settles
// the changes once the command has made none for a while, and has none of their files open for writing.
func (h *Holder) SettleIfQuiet(isHarmless func(path, content string) bool) {
	const quiet = 2 * time.Second
	if len(h.uses) == 0 || time.Since(h.lastChange) < quiet {
		return
	}
	h.lastChange = time.Now()
	var uses []*held.Use
	for stored, use := range h.uses {
		if !h.entered[stored] && !mayBeOpenForWriting(stored) {
			uses = append(uses, use)
		}
	}
	if len(uses) > 0 {
		// What cannot be settled stays held, and Finish reports why.
		_ = h.locked(func() error { return h.settle(uses, isHarmless) })
	}
}
