package review

import (
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/filetree"
)

// This file walks the upper directory beside the workspace. overlayfs records a deleted path as a whiteout, which is
// a character device, and a directory that was deleted and made again as an opaque one, which hides the host's.

// scan fills p.Changes and p.bases. since is as in [parentDir].
func (p *Pending) scan(since int64) error {
	p.Changes = nil
	p.bases = map[string]base{}
	if err := unix.Access(p.upperDir(), unix.F_OK); errors.Is(err, unix.ENOENT) {
		return nil
	}
	err := p.visit(".", parentDir{isOnHost: true, isInUpper: true, since: since})
	if err == nil {
		p.vet()
	}
	return errors.Join(err, p.close())
}

// A parentDir is what the scan of a path needs to know about the directory that holds it.
type parentDir struct {
	isOnHost, isInUpper bool
	// isOpaque is set if the host's entries do not show through. Those that the upper directory lacks are deleted.
	isOpaque bool
	// since is the start of the run, for the bases that this scan takes. It is 0 if no command can have seen the
	// host's version of a path that has no base yet. Such a base counts as raced.
	since int64
}

// visit adds the changes at and beneath path.
func (p *Pending) visit(path string, parent parentDir) error {
	c, err := p.statBoth(path, parent)
	if err != nil || isIgnored(c) {
		return err
	}
	if c.next.IsSpecial() {
		// A whiteout means that the path is deleted. Sockets and FIFOs are never applied, so they mean the same.
		c.next = filetree.Node{}
	}
	b, err := p.takeBase(c, parent.since)
	if err != nil {
		return err
	}
	p.progress("reading", len(p.bases), 0)
	result, err := p.compare(c, b)
	if err != nil {
		return err
	}
	c.Conflict = result == conflicting
	countBefore := len(p.Changes)
	if result != unchanged {
		p.Changes = append(p.Changes, c)
	}
	if c.host.IsDir() || c.next.IsDir() {
		if err := p.visitEntries(c, b, parent); err != nil {
			return err
		}
	}
	// overlayfs copies up every directory above a file that is opened for writing. If the host has removed such a
	// directory, and nothing in it has changed, applying must not bring it back.
	isOnlyChange := result != unchanged && len(p.Changes) == countBefore+1
	if isOnlyChange && !c.host.Exists() && b.IsDir() && b.Mode == c.next.Mode {
		p.Changes = p.Changes[:countBefore]
	}
	return nil
}

// statBoth returns a Change with what the workspace and the upper directory have at path.
func (p *Pending) statBoth(path string, parent parentDir) (c Change, err error) {
	c = Change{Path: path, isUnderOpaque: parent.isOpaque}
	if parent.isOnHost {
		c.host, err = p.host.Stat(path)
		if err != nil {
			return c, err
		}
	}
	if parent.isInUpper {
		c.next, err = p.upper.Stat(path)
	}
	return c, err
}

// isIgnored reports whether a path needs neither a change nor a base.
func isIgnored(c Change) bool {
	// A command has only touched the host's socket or FIFO, or has made another in its place.
	if c.host.IsSpecial() && c.host.Kind() == c.next.Kind() {
		return true
	}
	// The scratch file of an interrupted apply matters only if its directory is to be removed.
	return filepath.Base(c.Path) == filetree.ScratchName && !c.next.Exists() && !c.isUnderOpaque
}

// takeBase returns the stored base of a path, or else takes the host's present state for it, and adds it to p.bases.
func (p *Pending) takeBase(c Change, since int64) (b base, err error) {
	b, isStored := p.stored[c.Path]
	if !isStored {
		b = base{Node: c.host, since: since, sum: noSum}
	}
	if b.sum == noSum && b.HasContent() && c.next.HasContent() && b.isCurrent(c.host) {
		b.sum, err = sumOf(p.host, c.Path, c.host)
	}
	p.bases[c.Path] = b
	return b, err
}

// visitEntries visits the entries of a path that is a directory on at least one side. b is its base.
func (p *Pending) visitEntries(c Change, b base, parent parentDir) error {
	dir := parentDir{
		isOnHost:  c.host.IsDir(),
		isInUpper: c.next.IsDir(),
		isOpaque:  parent.isOpaque || !c.next.IsDir(),
		since:     parent.since,
	}
	var names []string
	if dir.isInUpper {
		upperNames, err := p.upper.Names(c.Path)
		if err != nil {
			return err
		}
		names = upperNames
		dir.isOpaque = dir.isOpaque || p.upper.IsOpaque(c.Path)
	}
	// No command has seen what the host has put in a directory after an earlier run hid it. Nor has one seen the
	// contents of a directory that the host moved here during the run, which changes its ctime but not its mtime.
	wasMovedHere := c.Path != "." && c.host.Changed > parent.since && c.host.Modified <= parent.since
	if b.sum == hiddenDirSum || wasMovedHere {
		dir.since = 0
	}
	if dir.isOpaque && dir.isOnHost {
		b.sum = hiddenDirSum
		p.bases[c.Path] = b
		hostNames, err := p.host.Names(c.Path)
		if err != nil {
			return err
		}
		names = append(names, hostNames...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := p.visit(filepath.Join(c.Path, name), dir); err != nil {
			return err
		}
	}
	return nil
}
