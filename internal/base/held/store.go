// Package held keeps the changes that commands make to protected paths away from the host, until the user allows them.
//
// A unit is one protected path, a file or a directory, with the version of it that commands see. The supervisor
// changes that version for them, so its names, modes, symlinks and contents are all untrusted. For each path in a unit
// a record has the base: what the host had when the copy was made. It tells a command's changes from the user's.
// The units belong to a repository, not to a session. docs/stored-files.md has the layout.
//
//   - store.go and record.go find, lock, read and write the units. side.go reads the two versions of one.
//   - units.go makes units for a run, and refresh.go brings the host's changes into them.
//     secrets.go keeps the real values of secret files out of them.
//   - settle.go applies what needs nobody's consent, for which known.go has the versions that the user has had.
//   - changes.go lists what is left, and apply.go applies or discards it for the user. effects.go finds the
//     further files that a change makes the host run.
//   - settings.go holds git's config by setting rather than by file, and projects.go follows a moved project.
//   - branches.go ends the changes of a branch that the user's own git has left.
package held

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// Placeholder is the target of the symlink on which a held file is mounted if the host has none.
const Placeholder = hostfs.Placeholder

const (
	heldDir = "/held/"

	// These lie in a repository's directory.
	lockFile    = "/lock"
	stampFile   = "/stamp"
	projectFile = "/project"
	unitsDir    = "/units"
	droppedDir  = "/dropped"

	longestLine = unix.PathMax * 8
)

// A Store has the held changes of one repository.
type Store struct {
	spec *policy.Spec
	dir  string
	// refreshed has, for each unit's directory, the versions of the files that its last refresh went by.
	refreshed map[string][]hostfs.Version
	// masked has, for each unit's directory, the masked copies that its last refresh found.
	masked map[string]map[string]state
}

// Of returns the store of the Spec's repository. [Store.Units], [Store.Begin] and [Store.Settle] copy the host's files,
// and need a Spec with all its rules. For the rest a sketch is enough.
func Of(spec *policy.Spec) Store {
	return Store{
		spec: spec, dir: spec.StateDir + heldDir + spec.Repository,
		refreshed: map[string][]hostfs.Version{}, masked: map[string]map[string]state{},
	}
}

// Folder returns the directory that has all of the repository's held changes. It may not exist.
func (s Store) Folder() string { return s.dir }

// processLock keeps this process's goroutines apart, which a lock on a file does not.
var processLock sync.Mutex

// locked calls do while nobody else changes the store's records.
func (s Store) locked(do func() error) error {
	processLock.Lock()
	defer processLock.Unlock()
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	unlock, err := store.Lock(s.dir + lockFile)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// Stamp returns a value that differs once the units have to be looked at again.
func (s Store) Stamp() hostfs.Version {
	version, _ := hostfs.VersionAt(s.dir + stampFile) // It is zero until something is held.
	return version
}

// Touch changes the stamp. The file grows, since two changes can have the same time.
func (s Store) Touch() error { return store.Append(s.dir+stampFile, ".") }

// drop forgets a unit. Other runs show its files until they notice, so those are deleted only later.
func (s Store) drop(u *unit) error {
	s.sweep()
	if err := s.removePlaceholder(u); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir+droppedDir, 0o700); err != nil {
		return err
	}
	now := time.Now()
	if err := os.Chtimes(u.dir, now, now); err != nil {
		return err
	}
	if err := os.Rename(u.dir, s.dir+droppedDir+"/"+filepath.Base(u.dir)); err != nil {
		return err
	}
	_ = unix.Rmdir(s.dir + unitsDir) // It fails if other units are left.
	return s.Touch()
}

// removePlaceholder removes the symlink on which a unit was mounted, so that none outlasts its unit.
func (s Store) removePlaceholder(u *unit) error {
	if !u.isLive() {
		return nil
	}
	target, _ := os.Readlink(u.path) // Anything else has no target.
	if target != Placeholder {
		return nil
	}
	host := hostSide(u.path)
	defer host.close()
	return unlessMissing(host.remove("."))
}

// CreateTemp makes a file that can be mounted in a view. If the caller leaves it, a later sweep removes it.
func (s Store) CreateTemp() (*os.File, error) {
	if err := os.MkdirAll(s.dir+droppedDir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.dir+droppedDir, "draft-")
}

func (s Store) sweep() {
	const grace = 10 * time.Minute
	ctx := context.Background()
	isOld := func(path string) bool { return store.ModifiedBefore(path, time.Now().Add(-grace)) }
	store.Sweep(ctx, s.dir+droppedDir, isOld, func(path string) error { return store.RemoveTree(ctx, path) })
}

// namesIn lists a directory, which need not exist.
func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// syncFile flushes a file or a directory of the store's own to the disk.
func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
