package review

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// This file has all the code that writes a change to the workspace.

// scratchName is the name of a file while it is being written, before it is renamed into place. If an apply is
// interrupted, the next one removes it.
const scratchName = ".cordon-applying"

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
		if !c.next.exists() {
			countOne()
		}
	}
	for _, c := range changes {
		if !c.next.exists() {
			continue
		}
		if c.needsRemoval() {
			c.host = node{} // The loop above has removed it.
		}
		if err := p.put(c); err != nil {
			return err
		}
		countOne()
	}
	// Directories get their modes last, and the deepest first, because a mode may forbid writing or entering.
	for _, c := range slices.Backward(changes) {
		if !c.next.isDir() {
			continue
		}
		if err := p.host.setMode(c.Path, c.next.Mode); err != nil {
			return err
		}
	}
	root, err := p.host.openDir(".")
	if err != nil {
		return err
	}
	return syncDisk(root)
}

// checkHostUnchanged fails if the host has changed a path since the scan. It is called just before the path is
// removed or replaced.
func (p *Pending) checkHostUnchanged(c Change) error {
	now, err := p.host.stat(c.Path)
	if err != nil {
		return err
	}
	// The scan itself changes the ctime of a file that it has to chmod in order to read.
	now.Changed = c.host.Changed
	if !c.host.isUnchangedIn(now) {
		return fmt.Errorf("%s has changed just now", c.Path)
	}
	return nil
}

func (p *Pending) remove(c Change) error {
	if err := p.checkHostUnchanged(c); err != nil {
		return err
	}
	if c.host.isDir() {
		return p.host.removeDir(c.Path)
	}
	return p.host.unlink(c.Path, 0)
}

// put creates or replaces one path. A new directory has all rights for its owner until install sets its mode.
func (p *Pending) put(c Change) error {
	if !c.next.isDir() {
		return p.putFile(c)
	}
	if c.host.isDir() {
		return nil
	}
	return p.host.at(c.Path, func(dir int, name string) error {
		if err := unix.Mkdirat(dir, name, 0o700); err != nil {
			return err
		}
		return chmodAt(dir, name, c.next.Mode|0o700)
	})
}

// putFile puts a regular file or a symlink in place with a rename. So nobody sees half of it, and nothing is written
// through a symlink or a hard link that the host has at that path.
func (p *Pending) putFile(c Change) error {
	source, err := p.upper.open(c.Path, c.next)
	if err != nil {
		return err
	}
	defer source.close()
	err = p.host.at(c.Path, func(dir int, _ string) error { return writeScratch(dir, source, c.next) })
	if err != nil {
		return err
	}
	if err := p.checkHostUnchanged(c); err != nil {
		unlinkErr := p.host.at(c.Path, func(dir int, _ string) error { return unix.Unlinkat(dir, scratchName, 0) })
		return errors.Join(err, unlinkErr)
	}
	return p.host.at(c.Path, func(dir int, name string) error { return unix.Renameat(dir, scratchName, dir, name) })
}

// writeScratch creates the scratch file in dir, with the content of source and the kind, mode and mtime of n.
func writeScratch(dir int, source content, n node) error {
	err := unix.Unlinkat(dir, scratchName, 0)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	if n.isSymlink() {
		target, err := io.ReadAll(source.fromStart())
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target), dir, scratchName)
	}
	fd, err := unix.Openat(dir, scratchName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), scratchName)
	_, copyErr := io.Copy(file, source.file)
	chmodErr := unix.Fchmod(fd, n.perm())
	closeErr := file.Close()
	modified := unix.NsecToTimespec(n.Modified)
	timesErr := unix.UtimesNanoAt(dir, scratchName, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
	err = errors.Join(copyErr, chmodErr, closeErr, timesErr)
	if err != nil {
		_ = unix.Unlinkat(dir, scratchName, 0) // If this fails too, the next apply removes it.
	}
	return err
}
