package held

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// This file keeps changes reachable after their project has been moved or deleted, which changes or ends its
// repository's id.

// homesDir has a file for each workspace with held changes. It is named by the directory's identity, and says under
// which repository and which path the changes are stored.
const homesDir = "/held-homes/"

// identityOf tells a directory from every other, wherever it is moved within its file system. It is "" if it cannot.
func identityOf(dir string) string {
	version, err := hostfs.VersionAt(dir)
	birth := hostfs.Birth(dir)
	if err != nil || birth == 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d", version.Inode, birth)
}

// writeProject records where the workspace is.
func (s Store) writeProject() error {
	err := replaceIfOther(s.dir+projectFile, store.Line(s.spec.Workspace))
	if identity := identityOf(s.spec.Workspace); identity != "" && err == nil {
		return replaceIfOther(s.spec.StateDir+homesDir+identity, store.Line(s.spec.Repository, s.spec.Workspace))
	}
	return err
}

func replaceIfOther(path, text string) error {
	current, _ := store.Read(path, longestLine) // One that cannot be read is replaced.
	if current == text {
		return nil
	}
	return hostfs.Replace(path, []byte(text))
}

// Adopt takes over the changes that were made in the workspace before it was moved. git's index still matches them.
// [Store.Units] calls it, and so must whoever lists the changes for the user.
func (s Store) Adopt() error {
	if !hostfs.Exists(s.spec.StateDir + homesDir) {
		return nil
	}
	identity := identityOf(s.spec.Workspace)
	var repository, workspace string
	text, _ := store.Read(s.spec.StateDir+homesDir+identity, longestLine) // The changes can still be found by their id.
	if store.ParseLine(text, &repository, &workspace) != nil || filepath.Base(repository) != repository {
		return nil //nolint:nilerr // Nothing was held here.
	}
	isSamePlace := workspace == s.spec.Workspace
	// A directory that is still at its old path has only been mounted at a second one.
	if isSamePlace && repository == s.spec.Repository || !isSamePlace && identityOf(workspace) == identity {
		return nil
	}
	old := Of(&policy.Spec{StateDir: s.spec.StateDir, Repository: repository, Workspace: workspace})
	return s.locked(func() error {
		if old.dir != s.dir && hostfs.Exists(old.dir) {
			unlock, err := store.Lock(old.dir + lockFile)
			if err != nil {
				return err
			}
			defer unlock()
		}
		return s.takeUnitsOf(old)
	})
}

// takeUnitsOf can be repeated after it has been interrupted, because the workspace's new place is recorded last.
func (s Store) takeUnitsOf(old Store) error {
	units, _ := old.readUnits() // One that cannot be read stays where it is, and is listed there.
	for _, u := range units {
		if hostfs.Within(u.path, old.spec.Workspace) {
			u.path = s.spec.Workspace + u.path[len(old.spec.Workspace):]
		} else if !hostfs.Within(u.path, s.spec.Workspace) {
			continue
		}
		if err := errors.Join(u.save(), os.MkdirAll(s.dir+unitsDir, 0o700)); err != nil {
			return err
		}
		if err := os.Rename(u.dir, s.dir+unitsDir+"/"+filepath.Base(u.dir)); err != nil {
			return err
		}
	}
	return errors.Join(s.writeProject(), s.Touch())
}

// ID returns the id of the store's repository.
func (s Store) ID() string { return s.spec.Repository }

// Project returns the workspace in which the store was opened, or for one of [All] where that last was.
func (s Store) Project() string { return s.spec.Workspace }

// IsStray reports whether the directory at [Store.Project] is another than the one in which the changes were made.
func (s Store) IsStray() bool {
	identity := identityOf(s.spec.Workspace)
	if identity == "" {
		return !hostfs.Exists(s.spec.Workspace)
	}
	text, _ := store.Read(s.spec.StateDir+homesDir+identity, longestLine) // A new directory has none.
	return text != store.Line(s.spec.Repository, s.spec.Workspace)
}

// All returns the stores of all the repositories that may have held changes.
func All(here *policy.Spec) (stores []Store) {
	stateDir := here.StateDir
	names, _ := namesIn(stateDir + heldDir) // What cannot be listed cannot be held either.
	for _, name := range names {
		spec := &policy.Spec{StateDir: stateDir, Home: here.Home, Repository: name}
		s := Of(spec)
		if !hostfs.Exists(s.dir + unitsDir) {
			continue
		}
		text, _ := store.Read(s.dir+projectFile, longestLine) // The changes have their paths too.
		_ = store.ParseLine(text, &spec.Workspace)
		stores = append(stores, s)
	}
	return stores
}
