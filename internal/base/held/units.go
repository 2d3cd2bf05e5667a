package held

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// A Unit is a protected path of which commands see a version of their own.
type Unit struct {
	Path string
	// Stored is where that version is: a file, a symlink or a directory. If nothing is there, Path has been removed.
	// The names beside it that start with "tmp" or "run-" are free for the caller's use.
	Stored string
}

// Units returns the units that a run with this Spec shows, sorted by path. It first brings in what the host has changed.
func (s Store) Units() (shown []Unit, err error) {
	if err := s.Adopt(); err != nil {
		return nil, err
	}
	if !hostfs.Exists(s.dir + unitsDir) {
		return nil, nil
	}
	err = s.locked(func() error {
		for _, u := range s.liveUnits() {
			// A unit that cannot be brought up to date must not stop every run. Changes reports it.
			if s.isInView(u) && s.refresh(u) == nil {
				shown = append(shown, u.public())
			}
		}
		return nil
	})
	return shown, err
}

// isInView is false of the units in another worktree, of which this Spec's rules say nothing. It is also false of one in
// which this Spec hides something. All runs share the stored version, so the others would find that part deleted.
func (s Store) isInView(u *unit) bool {
	hidesPart := func(rule policy.Rule) bool {
		return isBeneath(rule.Path, u.path) && !rule.Access.ShowsHost() && rule.Masking == nil
	}
	if slices.ContainsFunc(s.spec.Rules, hidesPart) {
		return false
	}
	rule := s.spec.Decide(u.path)
	return rule.Access.ShowsHost() || rule.Path == u.path && (rule.Masking != nil || rule.GitConfig || rule.Governs != "")
}

// A Use keeps a unit from being dropped while a command may be changing it. It ends with its process at the latest.
type Use struct {
	Unit
	dir  string
	lock *os.File
}

// End ends the use. It may be called more than once.
func (u *Use) End() { _ = u.lock.Close() }

// Begin must be called before a path is changed. It returns the unit in which the path lies, or else makes one at the
// path, with a copy of what the host has there.
func (s Store) Begin(path string) (use *Use, err error) {
	if !isCleanPath(path) {
		return nil, fmt.Errorf("cannot hold a change to %q", path)
	}
	err = s.locked(func() error {
		u, err := s.unitFor(path)
		if err != nil {
			return err
		}
		lock, err := os.Open(u.dir)
		if err != nil {
			return err
		}
		// A child that another run has just forked can have its exclusive lock for a moment.
		if err := store.WaitFlock(int(lock.Fd()), store.Shared, 10*time.Second); err != nil {
			return errors.Join(err, lock.Close())
		}
		use = &Use{Unit: u.public(), dir: u.dir, lock: lock}
		return nil
	})
	return use, err
}

func (s Store) unitFor(path string) (*unit, error) {
	units := s.liveUnits()
	u := innermost(units, path)
	if u != nil {
		if err := s.refresh(u); err != nil {
			return nil, err
		}
		u.phase = open
		return u, u.save()
	}
	if len(units) >= maxUnits {
		return nil, ErrTooLarge
	}
	u, err := s.newUnit(path, open)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.refresh(u), u.save()); err != nil {
		return nil, errors.Join(err, s.drop(u))
	}
	return u, s.Touch()
}

// isInUse reports whether any process has a [Use] of the unit. The caller has the store's lock, so none can begin.
func (u *unit) isInUse() bool {
	lock, err := os.Open(u.dir)
	if err != nil {
		return true
	}
	defer lock.Close()
	return store.TryFlock(int(lock.Fd()), store.Exclusive) != nil
}

// Move makes the units at and beneath a directory follow it, after it has been renamed on the host.
func (s Store) Move(from, to string) error {
	return s.eachWithin(from, func(u *unit) error {
		u.path = to + u.path[len(from):]
		return errors.Join(u.save(), s.Touch())
	})
}

// Drop forgets the units at and beneath a directory that has gone from the host.
func (s Store) Drop(dir string) error { return s.eachWithin(dir, s.drop) }

func (s Store) eachWithin(dir string, do func(*unit) error) error {
	if !hostfs.Exists(s.dir + unitsDir) {
		return nil
	}
	return s.locked(func() (err error) {
		// One that cannot be read is left out, as commands do not see it either.
		units, _ := s.readUnitsIf("", func(path string) bool { return hostfs.Within(path, dir) })
		for _, u := range units {
			if u.phase != overruled {
				err = errors.Join(err, do(u))
			}
		}
		return err
	})
}

// Refresh brings what the host has changed into these units alone. [Store.Stamp] changes if there was anything.
func (s Store) Refresh(units []Unit) error {
	return s.locked(func() error {
		for _, wanted := range units {
			u, err := readUnit(filepath.Dir(wanted.Stored))
			if err == nil {
				err = s.refresh(u)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Lookup says where the version of a path is that commands see. isHeld is false if that is the host's. Any part of
// storedAt that lies in the unit may be a command's symlink.
func (s Store) Lookup(path string) (storedAt string, isRemoved, isHeld bool) {
	u := innermost(s.liveUnits(), path)
	if u == nil {
		return "", false, false
	}
	host, stored := u.sides()
	defer host.close()
	defer stored.close()
	name := u.nameOf(path)
	onHost, hostErr := host.state(name)
	n, storedErr := stored.tree.Stat(stored.at(name))
	if hostErr != nil || storedErr != nil || onHost.leaf() != u.entries[name].base.leaf() {
		return "", false, false
	}
	return u.dir + "/" + stored.at(name), !n.Exists(), true
}
