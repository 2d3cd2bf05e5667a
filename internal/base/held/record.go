package held

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// These lie in a unit's directory.
const (
	recordFile = "/record"
	storedName = "stored"
)

// settingsPrefix starts the name of the directory of each unit of settings. Every change to a config looks for those, and
// so need not open the other units.
const settingsPrefix = "settings-"

// A phase says where a unit stands.
type phase string

const (
	// open means that the unit may have changed since it was last settled.
	open    phase = "open"
	settled phase = "settled"
	// overruled is for one file that the host has changed too. No command sees it any more.
	overruled phase = "overruled"
	// bySetting is for one of git's config files, of which single settings are held.
	bySetting phase = "settings"
)

// A unit is a [Unit] with its record.
type unit struct {
	dir   string
	path  string
	phase phase
	// entries has the paths in the unit, relative to it. The unit itself is ".".
	entries map[string]entry
}

// An entry is what the record has about one path. The zero entry is for a path that the host lacked.
type entry struct {
	// base is what the host had, and shown is the copy that was made of it. They differ for a masked file.
	base, shown state
	// noted is the digest of the change that the user was last told of.
	noted string
}

// isLive reports whether commands see the unit's stored files.
func (u *unit) isLive() bool { return u.phase == open || u.phase == settled }

func (u *unit) public() Unit { return Unit{Path: u.path, Stored: u.dir + "/" + storedName} }

func (u *unit) pathOf(name string) string { return filepath.Join(u.path, name) }

// nameOf is the inverse of pathOf, for a path that is within the unit.
func (u *unit) nameOf(path string) string { return filepath.Clean("." + path[len(u.path):]) }

// newUnit makes a unit's directory. It counts only once it has been saved.
func (s Store) newUnit(path string, p phase) (*unit, error) {
	name := rand.Text()
	if p == bySetting {
		name = settingsPrefix + name
	}
	u := &unit{dir: s.dir + unitsDir + "/" + name, path: path, phase: p, entries: map[string]entry{}}
	return u, errors.Join(os.MkdirAll(u.dir, 0o700), s.writeProject())
}

func (u *unit) save() error {
	text := []byte(store.Line(string(u.phase), u.path))
	for _, name := range slices.Sorted(maps.Keys(u.entries)) {
		if e := u.entries[name]; e != (entry{}) {
			text = append(text, store.Line(name, e.base.String(), e.shown.String(), e.noted)...)
		}
	}
	return hostfs.Replace(u.dir+recordFile, text)
}

func anyPath(string) bool { return true }

func readUnit(dir string) (*unit, error) { return readUnitIf(dir, anyPath) }

// errUnwanted is the error for a unit whose path is not one that the caller has asked for.
var errUnwanted = errors.New("it is another unit")

func readUnitIf(dir string, wants func(path string) bool) (*unit, error) {
	const maxSize = 1 << 28
	text, err := hostfs.Read(dir+recordFile, maxSize)
	if err != nil {
		return nil, err
	}
	u := &unit{dir: dir, entries: map[string]entry{}}
	head, rest, _ := strings.Cut(text, "\n")
	if err := store.ParseLine(head+"\n", (*string)(&u.phase), &u.path); err != nil {
		return nil, err
	}
	if !isCleanPath(u.path) || !slices.Contains([]phase{open, settled, overruled, bySetting}, u.phase) {
		return nil, store.ErrLineFormat
	}
	if !wants(u.path) {
		return nil, errUnwanted
	}
	for line := range strings.Lines(rest) {
		var name, base, shown string
		var e entry
		err := store.ParseLine(line, &name, &base, &shown, &e.noted)
		if err != nil || !filepath.IsLocal(name) || name != filepath.Clean(name) {
			return nil, store.ErrLineFormat
		}
		if !e.base.parse(base) || !e.shown.parse(shown) {
			return nil, store.ErrLineFormat
		}
		u.entries[name] = e
	}
	return u, nil
}

func isCleanPath(path string) bool {
	return filepath.IsAbs(path) && path == filepath.Clean(path) && path != "/"
}

// readUnits returns the units that can be read, sorted by path. The error is about the others.
func (s Store) readUnits() ([]*unit, error) { return s.readUnitsIf("", anyPath) }

// readUnitsIf is readUnits for those whose directories have names with a prefix, and whose paths are wanted.
func (s Store) readUnitsIf(prefix string, wants func(path string) bool) ([]*unit, error) {
	names, err := namesIn(s.dir + unitsDir)
	var units []*unit
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		dir := s.dir + unitsDir + "/" + name
		u, readErr := readUnitIf(dir, wants)
		switch {
		case readErr == nil:
			units = append(units, u)
		case !errors.Is(readErr, fs.ErrNotExist) && !errors.Is(readErr, errUnwanted):
			err = errors.Join(err, fmt.Errorf("cannot read %s: %s", dir+recordFile, hostfs.Cause(readErr)))
		}
	}
	slices.SortFunc(units, func(a, b *unit) int { return hostfs.ComparePaths(a.path, b.path) })
	return units, err
}

// liveUnits returns the units that commands see. One that cannot be read is left out, so that they see the host's
// files in its place. [Store.Changes] reports it.
func (s Store) liveUnits() []*unit {
	units, _ := s.readUnits()
	return slices.DeleteFunc(units, func(u *unit) bool { return !u.isLive() })
}

// innermost returns the unit in which a path lies, or nil.
func innermost(units []*unit, path string) *unit {
	for _, u := range slices.Backward(units) {
		if hostfs.Within(path, u.path) {
			return u
		}
	}
	return nil
}
