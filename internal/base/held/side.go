package held

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/filetree"
	"cordon/internal/base/hostfs"
)

// A state is what is at a path. The zero state means nothing.
type state struct {
	// mode has the type and the permissions.
	mode uint32
	// sum is the SHA-256 of a file or of a symlink's target. For a file above MaxBytes it is the size and the mtime.
	sum string
}

func (s state) String() string { return strconv.FormatUint(uint64(s.mode), 8) + ":" + s.sum }

func (s *state) parse(text string) bool {
	octal, sum, isCut := strings.Cut(text, ":")
	mode, err := strconv.ParseUint(octal, 8, 16)
	*s = state{mode: uint32(mode), sum: sum}
	return isCut && err == nil
}

func (s state) node() filetree.Node { return filetree.Node{Mode: s.mode} }
func (s state) exists() bool        { return s.mode != 0 }
func (s state) isDir() bool         { return s.node().IsDir() }

func (s state) isTooLarge() bool {
	_, err := hex.DecodeString(s.sum)
	return err != nil
}

// leaf takes a directory for nothing. As in git, only files and symlinks are changes.
func (s state) leaf() state {
	if s.isDir() {
		return state{}
	}
	return s
}

// version keeps only what git records, since a checkout takes the other permissions from the umask.
func (s state) version() state {
	return state{mode: s.leaf().mode & (unix.S_IFMT | 0o100), sum: s.sum}
}

func stateOf(c filetree.Content) (state, error) {
	n := c.Node
	switch {
	case n.IsDir():
		return state{mode: n.Mode}, nil
	case !n.HasContent():
		return state{}, nil
	case n.Size > MaxBytes:
		return state{mode: n.Mode, sum: fmt.Sprintf("%d@%d", n.Size, n.Modified)}, nil
	}
	sum, err := c.Sum()
	if n.IsSymlink() {
		n.Mode |= 0o777 // Some systems give a symlink permissions, which mean nothing.
	}
	return state{mode: n.Mode, sum: sum}, err
}

// A side is one of a unit's two versions: the host's or the stored one. Its methods take names relative to the unit.
type side struct {
	// tree is the directory that holds the unit, and top is the unit's name there.
	tree *filetree.Tree
	top  string
}

func hostSide(path string) side {
	return side{tree: filetree.NewExact(filepath.Dir(path)), top: filepath.Base(path)}
}

func (u *unit) sides() (host, stored side) {
	return hostSide(u.path), side{tree: filetree.New(u.dir), top: storedName}
}

func (s side) at(name string) string { return filepath.Join(s.top, name) }

// close cannot report a mode that it fails to restore. That is of a directory which its owner could not even read.
func (s side) close() { _ = s.tree.Close() }

// open returns what is at name. A symlink to [Placeholder] is nothing.
func (s side) open(name string) (filetree.Content, error) {
	n, err := s.tree.Stat(s.at(name))
	if err != nil {
		return filetree.NewContent(0, ""), err
	}
	c, err := s.tree.Open(s.at(name), n)
	c.Node = n // The tree leaves that of a directory out.
	if err != nil || !n.IsSymlink() {
		return c, err
	}
	target, err := io.ReadAll(c.FromStart())
	if string(target) == Placeholder {
		c = filetree.NewContent(0, "")
	}
	return c, err
}

func (s side) state(name string) (state, error) {
	c, err := s.open(name)
	if err != nil {
		return state{}, err
	}
	defer c.Close()
	return stateOf(c)
}

// read returns a file with the state of exactly those bytes, whatever is written to it meanwhile.
func (s side) read(name string) (File, state, error) {
	c, err := s.open(name)
	if err != nil {
		return File{}, state{}, err
	}
	defer c.Close()
	if !c.Node.HasContent() || c.Node.Size > MaxBytes {
		found, err := stateOf(c)
		return File{}, found, err
	}
	text, err := io.ReadAll(c.FromStart())
	if err != nil {
		return File{}, state{}, err
	}
	f := File{Mode: c.Node.Mode, Text: string(text)}
	found, err := stateOf(f.Content())
	return f, found, err
}

// scan returns the states of all the paths in the unit. It fails before it has read any file if they are too large
// together, since a command can make sparse files at no cost, and every later run would have to hash them.
func (s side) scan() (map[string]state, error) {
	states, sizes := map[string]state{}, map[string]int64{}
	if err := s.list(".", sizes); err != nil {
		return states, err
	}
	var total int64
	for _, size := range sizes {
		if size <= MaxBytes { // A larger file is never read.
			total += size
		}
	}
	if total > maxScannedBytes {
		return states, ErrTooLarge
	}
	for _, name := range slices.SortedFunc(maps.Keys(sizes), hostfs.ComparePaths) {
		found, err := s.state(name)
		if unlessMissing(err) != nil {
			return states, err
		}
		if found.exists() {
			states[name] = found
		}
	}
	return states, nil
}

// list adds the sizes of the paths at and beneath name.
func (s side) list(name string, sizes map[string]int64) error {
	n, err := s.tree.Stat(s.at(name))
	if err != nil || !n.Exists() {
		return unlessMissing(err)
	}
	sizes[name] = n.Size
	if !n.IsDir() {
		return nil
	}
	children, err := s.tree.Names(s.at(name))
	if err != nil {
		return unlessMissing(err)
	}
	for _, child := range children {
		if child == filetree.ScratchName {
			continue
		}
		if err := s.list(filepath.Join(name, child), sizes); err != nil {
			return err
		}
	}
	return nil
}

// unlessMissing drops the error for a path that was removed while it was being read.
func unlessMissing(err error) error {
	if hostfs.IsMissing(err) {
		return nil
	}
	return err
}

// hasParent reports whether the directory that holds the unit is still there.
func (s side) hasParent() (bool, error) {
	_, err := s.tree.OpenDir(".")
	if hostfs.IsMissing(err) || errors.Is(err, unix.ELOOP) {
		return false, nil
	}
	return err == nil, err
}

// makeDir makes a directory and those above it in the unit, unless they exist. modes has their states.
func (s side) makeDir(name string, modes map[string]state) error {
	if name != "." {
		if err := s.makeDir(filepath.Dir(name), modes); err != nil {
			return err
		}
	}
	found, err := s.state(name)
	if err != nil || found.isDir() {
		return err
	}
	if !found.exists() {
		// A placeholder may be in the way.
		if err := unlessMissing(s.tree.Unlink(s.at(name), 0)); err != nil {
			return err
		}
	}
	return s.tree.MakeDir(s.at(name), modes[name].mode&0o775|0o700)
}

// put writes a file or a symlink, and the directories above it. check is as for [filetree.Tree.Put].
func (s side) put(name string, c filetree.Content, modes map[string]state, check func() error) error {
	if name != "." {
		if err := s.makeDir(filepath.Dir(name), modes); err != nil {
			return err
		}
	}
	return s.tree.Put(s.at(name), c, check)
}

// remove removes a file, a symlink or an empty directory, if there is one.
func (s side) remove(name string) error {
	n, err := s.tree.Stat(s.at(name))
	switch {
	case err != nil || !n.Exists():
		return err
	case n.IsDir():
		// A directory that the tree has open would still be used after it has gone.
		defer s.close()
		return s.tree.RemoveDir(s.at(name))
	}
	return s.tree.Unlink(s.at(name), 0)
}

// prune removes a directory, unless something is in it.
func (s side) prune(name string) error {
	n, err := s.tree.Stat(s.at(name))
	if err != nil || !n.IsDir() {
		return err
	}
	err = s.remove(name)
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

// A comparison has both sides of a unit, as they were at one moment.
type comparison struct {
	*unit
	host, stored     side
	onHost, inStore  map[string]state
	hasLostItsParent bool
}

// compare reads both sides. The caller closes the result, even after an error.
func (u *unit) compare() (*comparison, error) {
	c := &comparison{unit: u}
	c.host, c.stored = u.sides()
	hasParent, parentErr := c.host.hasParent()
	c.hasLostItsParent = !hasParent
	var hostErr, storedErr error
	c.onHost, hostErr = c.host.scan()
	c.inStore, storedErr = c.stored.scan()
	return c, errors.Join(parentErr, hostErr, storedErr)
}

func (c *comparison) close() {
	c.host.close()
	c.stored.close()
}

// names returns the paths that either side or the record has, each directory before its contents.
func (c *comparison) names() []string {
	names := slices.Collect(maps.Keys(c.entries))
	names = slices.AppendSeq(names, maps.Keys(c.onHost))
	names = slices.AppendSeq(names, maps.Keys(c.inStore))
	slices.SortFunc(names, func(a, b string) int { return hostfs.ComparePaths(c.at(a), c.at(b)) })
	return slices.Compact(names)
}

func (c *comparison) at(name string) string { return c.stored.at(name) }

// isChanged reports whether a command has changed a path, to something that the host does not have.
func (c *comparison) isChanged(name string) bool {
	now := c.inStore[name].leaf()
	return now != c.entries[name].shown.leaf() && now != c.onHost[name].leaf()
}

// hasHostChanged reports whether the host's path differs from its base.
func (c *comparison) hasHostChanged(name string) bool {
	return c.hasLostItsParent || c.onHost[name].leaf() != c.entries[name].base.leaf()
}
