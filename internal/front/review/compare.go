package review

import (
	"cmp"
	"path/filepath"

	"cordon/internal/base/filetree"
)

// This file compares one path three ways: its base, the host's version and the upper directory's. The states that an
// interrupted apply leaves on the host are never conflicts, so that applying again finishes the work.

// A difference is the result of that comparison.
type difference uint8

const (
	unchanged   difference = iota // There is nothing to apply.
	changed                       // Only commands have changed the path.
	conflicting                   // The host has changed it too, or may have.
)

func (p *Pending) compare(c Change, b base) (difference, error) {
	switch {
	case !c.next.Exists() && !c.host.Exists():
		return unchanged, nil
	case !c.next.Exists() && filepath.Base(c.Path) == filetree.ScratchName:
		return changed, nil
	case c.host.IsDir() && c.next.IsDir():
		return compareDirs(c, b), nil
	}
	files := fileComparison{path: c.Path, base: b}
	result := files.compare(version{p.host, c.host}, version{p.upper, c.next})
	return result, files.err
}

// compareDirs compares the modes of two directories.
func compareDirs(c Change, b base) difference {
	// An interrupted apply may have left the directory with all rights for its owner.
	hasHostChanged := b.IsDir() && c.host.Mode != b.Mode && c.host.Mode != b.Mode|0o700
	switch {
	case c.host.Mode == c.next.Mode:
		return unchanged
	case !hasHostChanged:
		return changed
	case c.next.Mode == b.Mode:
		return unchanged
	}
	return conflicting
}

// A version is what one of the two trees has at a path.
type version struct {
	tree *filetree.Tree
	filetree.Node
}

// A fileComparison is for a path that is a directory on one side at most. It reads contents only where the metadata
// leaves the answer open.
type fileComparison struct {
	path string
	base base
	// err is the first error in reading a file. If it is set, the result means nothing.
	err error
}

func (f *fileComparison) compare(host, next version) difference {
	switch {
	case f.equalsBase(next):
		// A command has opened the file for writing, or has put the same content back.
		return unchanged
	case f.base.isCurrent(host.Node):
		return changed
	case f.mayEqual(host.Node, next.Node) && f.sum(host) == f.sum(next):
		// Both sides have made the same change, or it has been applied already.
		return unchanged
	case !host.Exists() && next.Exists() && f.base.IsDir() != next.IsDir():
		// An apply was interrupted between removing a file and making a directory there, or the reverse.
		return changed
	case f.equalsBase(host):
		// The host has touched the file, but its content and mode are as they were.
		return changed
	}
	return conflicting
}

func (f *fileComparison) equalsBase(v version) bool {
	return f.base.sum != noSum && f.mayEqual(v.Node, f.base.Node) && f.sum(v) == f.base.sum
}

// mayEqual reports whether the metadata allows two files to be equal. Two indexes of git's can differ in size and
// still stage the same files.
func (f *fileComparison) mayEqual(a, b filetree.Node) bool {
	return a.HasContent() && a.Mode == b.Mode && (a.Size == b.Size || isGitIndex(f.path))
}

func (f *fileComparison) sum(v version) string {
	sum, err := sumOf(v.tree, f.path, v.Node)
	f.err = cmp.Or(f.err, err)
	return sum
}
