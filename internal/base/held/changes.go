package held

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/filetree"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// A Kind says what a change does.
type Kind uint8

// The kinds of change.
const (
	Added Kind = iota
	Modified
	Removed
	Settings // Some settings in one of git's config files are changed.
)

// String returns the word that users see.
func (k Kind) String() string { return [...]string{"added", "modified", "deleted", "settings"}[k] }

// A Change is what applying would do to one file or symlink.
type Change struct {
	// Path is absolute.
	Path string
	Kind Kind
	// IsConflict is set if the host has changed the path too. Commands see the host's version, and the change can only
	// be discarded.
	IsConflict bool
	// Refusal says why the change can only be discarded for another reason, or is empty.
	Refusal string
	// Digest identifies both versions. [Store.Diff] and [Store.Apply] fail unless it still matches.
	Digest string
	// Stored is where the held text is kept. It is empty for a removal.
	Stored string

	// dir is the unit's directory.
	dir string
	// isWholeUnit is set if the unit cannot be read, and this change stands for all of it.
	isWholeUnit bool
}

// CanApply reports whether the change is one that the user can allow.
func (c Change) CanApply() bool { return !c.IsConflict && c.Refusal == "" }

const regularFile = unix.S_IFREG

// A File is one version of a file or a symlink. The zero File means that there is none.
type File struct {
	// Mode has the type and the permissions.
	Mode uint32
	// Text is the file's content, or the symlink's target.
	Text string
}

// Content returns the file as package filetree takes it.
func (f File) Content() filetree.Content { return filetree.NewContent(f.Mode, f.Text) }

func digestOf(path string, onHost, inStore state) string {
	return store.LongName(strings.Join([]string{path, onHost.leaf().String(), inStore.leaf().String()}, "\x00"))
}

// change describes a path that a command has changed.
func (c *comparison) change(name string) Change {
	inStore := c.inStore[name].leaf()
	change := Change{
		Path:       c.pathOf(name),
		Kind:       Modified,
		IsConflict: c.phase == overruled || c.hasHostChanged(name),
		Digest:     digestOf(c.pathOf(name), c.onHost[name], inStore),
		Stored:     filepath.Join(c.dir, c.at(name)),
		dir:        c.dir,
	}
	switch {
	case !inStore.exists():
		change.Kind = Removed
		change.Stored = ""
	case !c.entries[name].base.leaf().exists():
		change.Kind = Added
	}
	if inStore.isTooLarge() || c.onHost[name].isTooLarge() {
		change.Refusal = "it is larger than 64 MiB"
	}
	return change
}

// Changes returns all that is held in the repository's worktrees, sorted by path. It changes nothing.
// With an error it still returns what it could read.
func (s Store) Changes() ([]Change, error) {
	units, err := s.readUnits()
	var changes []Change
	for _, u := range units {
		changes = append(changes, u.changes()...)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return changes, err
}

// MayHold reports whether [Store.Changes] has one at path, or fails. It compares only the units in which path lies.
func (s Store) MayHold(path string) bool {
	units, err := s.readUnits()
	isAtPath := func(c Change) bool { return hostfs.Within(path, c.Path) }
	return err != nil || slices.ContainsFunc(units, func(u *unit) bool {
		return hostfs.Within(path, u.path) && slices.ContainsFunc(u.changes(), isAtPath)
	})
}

func (u *unit) changes() (changes []Change) {
	if u.phase == bySetting {
		c, err := u.readConfig()
		if err != nil {
			return u.unreadable(err)
		}
		return c.changes()
	}
	c, err := u.compare()
	defer c.close()
	if err != nil {
		return u.unreadable(err)
	}
	for _, name := range c.names() {
		if c.isChanged(name) && (u.phase != overruled || name == ".") {
			changes = append(changes, c.change(name))
		}
	}
	return changes
}

func (u *unit) unreadable(err error) []Change {
	refusal := "it cannot be read: " + hostfs.Cause(err)
	return []Change{{
		Path: u.path, Kind: Modified, Refusal: refusal, Stored: u.public().Stored, dir: u.dir, isWholeUnit: true,
	}}
}

// ErrOutdated is the error for a change that is no longer what it was when it was listed.
var ErrOutdated = errors.New("it has changed again since it was shown")

// Diff returns the host's version of a change's file and the held one. Neither is masked, except that the held one
// has placeholders if the command was shown a masked copy. For settings each has a line "key = value" for a value.
func (s Store) Diff(c Change) (before, after File, err error) {
	if c.Refusal != "" {
		return File{}, File{}, errors.New(c.Refusal)
	}
	if c.Kind == Settings {
		return diffSettings(c)
	}
	u, err := readUnitOf(c)
	if err != nil {
		return File{}, File{}, err
	}
	host, stored := u.sides()
	defer host.close()
	defer stored.close()
	before, onHost, hostErr := host.read(u.nameOf(c.Path))
	after, inStore, storedErr := stored.read(u.nameOf(c.Path))
	if err := errors.Join(hostErr, storedErr); err != nil {
		return File{}, File{}, err
	}
	if digestOf(c.Path, onHost, inStore) != c.Digest {
		return File{}, File{}, ErrOutdated
	}
	after.Mode = modeFor(before, after)
	return before, after, nil
}

func readUnitOf(c Change) (*unit, error) {
	u, err := readUnit(c.dir)
	if hostfs.IsMissing(err) || err == nil && !hostfs.Within(c.Path, u.path) {
		return nil, ErrOutdated
	}
	return u, err
}
