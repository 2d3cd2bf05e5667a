package review

import (
	"fmt"
	"slices"

	"cordon/internal/base/filetree"
)

// This file has all the code that writes a change to the workspace.

// install makes the changes on the host, and flushes them to the disk.
func (p *Pending) install(changes []Change) error {
	done := 0
	countOne := func() {
		done++
		p.progress("applying", done, len(changes))
	}
	// Removals go in reverse order, so that each directory is empty when its turn comes.
	for _, c := range slices.Backward(changes) {
		if !c.needsRemoval() {
			continue
		}
		if err := p.remove(c); err != nil {
			return err
		}
		if !c.next.Exists() {
			countOne()
		}
	}
	for _, c := range changes {
		if !c.next.Exists() {
			continue
		}
		if c.needsRemoval() {
			c.host = filetree.Node{} // The loop above has removed it.
		}
		if err := p.put(c); err != nil {
			return err
		}
		countOne()
	}
	// Directories get their modes last, and the deepest first, because a mode may forbid writing or entering.
	for _, c := range slices.Backward(changes) {
		if !c.next.IsDir() {
			continue
		}
		if err := p.host.SetMode(c.Path, c.next.Mode); err != nil {
			return err
		}
	}
	root, err := p.host.OpenDir(".")
	if err != nil {
		return err
	}
	return syncDisk(root)
}

// checkHostUnchanged fails if the host has changed a path since the scan. It is called just before the path is
// removed or replaced.
func (p *Pending) checkHostUnchanged(c Change) error {
	now, err := p.host.Stat(c.Path)
	if err != nil {
		return err
	}
	// The scan itself changes the ctime of a file that it has to chmod in order to read.
	now.Changed = c.host.Changed
	if !c.host.IsUnchangedIn(now) {
		return fmt.Errorf("%s has changed just now", c.Path)
	}
	return nil
}

func (p *Pending) remove(c Change) error {
	if err := p.checkHostUnchanged(c); err != nil {
		return err
	}
	if c.host.IsDir() {
		return p.host.RemoveDir(c.Path)
	}
	return p.host.Unlink(c.Path, 0)
}

// put creates or replaces one path. A new directory has all rights for its owner until install sets its mode.
func (p *Pending) put(c Change) error {
	if !c.next.IsDir() {
		return p.putFile(c)
	}
	if c.host.IsDir() {
		return nil
	}
	return p.host.MakeDir(c.Path, c.next.Mode|0o700)
}

func (p *Pending) putFile(c Change) error {
	source, err := p.upper.Open(c.Path, c.next)
	if err != nil {
		return err
	}
	defer source.Close()
	return p.host.Put(c.Path, source, func() error { return p.checkHostUnchanged(c) })
}
