package review

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// scratchName is what a file is called until it is whole. An apply that is run again clears it away.
const scratchName = ".cordon-applying"

// OnConflict says what becomes of a path that the host has changed too.
type OnConflict uint8

// The choices.
const (
	Refuse OnConflict = iota // nothing at all is applied
	Skip
	Overwrite
)

// An Outcome is what Apply has done. Held are the changes that it was asked for and has left pending.
type Outcome struct {
	Applied, Left int
	Held          []Change
}

// Apply makes the changes at and beneath paths, or all. The copy stays whole until they are on the disk.
func (r *Review) Apply(paths []string, onConflict OnConflict, progress Progress) (Outcome, error) {
	if err := r.lockAlone(); err != nil {
		return Outcome{}, err
	}
	defer r.unlock()
	p, err := r.Pending(progress)
	if err != nil {
		return Outcome{}, err
	}
	chosen, err := p.Select(paths)
	if err != nil {
		return Outcome{}, err
	}
	chosen, held := holdBack(chosen, onConflict)
	if onConflict == Refuse && slices.ContainsFunc(held, func(c Change) bool { return c.Conflict && c.Refusal == "" }) {
		return Outcome{Left: len(p.Changes), Held: held}, nil
	}
	// The bases come first: what is applied must not become one.
	if err := p.keep(); err != nil || len(chosen) == 0 {
		return Outcome{Left: len(p.Changes), Held: held}, err
	}
	if err := errors.Join(p.install(chosen), p.close()); err != nil {
		return Outcome{}, &policy.Error{Cause: err.Error(), Hint: "nothing is lost; mend that, and apply again"}
	}
	if len(chosen) == len(p.Changes) {
		return Outcome{Applied: len(chosen)}, p.drop()
	}
	err = p.forget(chosen)
	return Outcome{len(chosen), len(p.Changes), held}, err
}

// Select returns the changes at and beneath absolute paths, and those that make the folders above them. No path stands for all.
func (p *Pending) Select(paths []string) ([]Change, error) {
	if len(paths) == 0 {
		return p.Changes, nil
	}
	isUsed, above := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		isUsed[path] = false
		for dir := filepath.Dir(path); !above[dir]; dir = filepath.Dir(dir) {
			above[dir] = true
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool {
		path := filepath.Join(p.spec.Workspace, c.Path)
		isChosen := above[path] && c.next.isDir() && !c.host.isDir()
		for ; path != "/"; path = filepath.Dir(path) {
			if _, isNamed := isUsed[path]; isNamed {
				isUsed[path], isChosen = true, true
			}
		}
		return !isChosen
	})
	if at := slices.IndexFunc(paths, func(path string) bool { return !isUsed[path] }); at >= 0 {
		return nil, &policy.Error{Cause: "no change is pending at " + hostfs.Shorten(paths[at], p.spec.Home), Hint: p.command + " lists them"}
	}
	return chosen, nil
}

// holdBack also leaves out what depends on the changes that it holds: the removal of a folder above, and all in a folder that is not made.
func holdBack(changes []Change, onConflict OnConflict) (free, held []Change) {
	stays, isNotMade := map[string]bool{}, map[string]bool{}
	isHeld := func(c Change) bool { return c.Refusal != "" || c.Conflict && onConflict != Overwrite }
	for _, c := range changes {
		if isHeld(c) {
			held = append(held, c)
			for dir := filepath.Dir(c.Path); !stays[dir]; dir = filepath.Dir(dir) {
				stays[dir] = true
			}
		}
	}
	for _, c := range changes {
		if isHeld(c) || c.removes() && stays[c.Path] || isNotMade[filepath.Dir(c.Path)] {
			isNotMade[c.Path] = !c.host.isDir()
		} else {
			free = append(free, c)
		}
	}
	return free, held
}

func (p *Pending) install(changes []Change) error {
	done := 0
	for _, c := range slices.Backward(changes) {
		if !c.removes() {
			continue
		}
		if err := p.remove(c); err != nil {
			return err
		}
		if c.next.Mode == 0 {
			done++
			p.progress("applying", done, len(changes))
		}
	}
	var folders []Change
	for _, c := range changes {
		if c.next.Mode == 0 {
			continue
		}
		if c.removes() {
			c.host = node{}
		}
		if err := p.put(c); err != nil {
			return err
		}
		if done++; c.next.isDir() {
			folders = append(folders, c)
		}
		p.progress("applying", done, len(changes))
	}
	for _, c := range slices.Backward(folders) {
		if err := p.host.setMode(c.Path, c.next.Mode); err != nil {
			return err
		}
	}
	root, err := p.host.folder(".")
	if err != nil {
		return err
	}
	return syncDisk(root)
}

// recheck comes just before a path is changed.
func (p *Pending) recheck(c Change) error {
	now, err := p.host.stat(c.Path)
	if now.Changed = c.host.Changed; err == nil && !c.host.stillHolds(now) { // reading a closed file changes that
		return fmt.Errorf("%s has changed just now", c.Path)
	}
	return err
}

func (p *Pending) remove(c Change) error {
	if err := p.recheck(c); err != nil {
		return err
	}
	flags := 0
	if c.host.isDir() {
		flags = unix.AT_REMOVEDIR
		delete(p.host.opened, c.Path)
	}
	return p.host.at(c.Path, func(folder int, name string) error { return unix.Unlinkat(folder, name, flags) })
}

func (p *Pending) put(c Change) error {
	switch {
	case c.next.isDir() && c.host.isDir():
		return nil
	case c.next.isDir():
		return p.host.at(c.Path, func(folder int, name string) error {
			if err := unix.Mkdirat(folder, name, 0o700); err != nil {
				return err
			}
			return chmodAt(folder, name, c.next.Mode|0o700)
		})
	}
	source, err := p.copy.open(c.Path, c.next)
	if err != nil {
		return err
	}
	defer source.close()
	if err := p.host.at(c.Path, func(folder int, _ string) error { return writeScratch(folder, source, c.next) }); err != nil {
		return err
	}
	checkErr := p.recheck(c)
	return errors.Join(checkErr, p.host.at(c.Path, func(folder int, name string) error {
		if checkErr != nil {
			return unix.Unlinkat(folder, scratchName, 0)
		}
		return unix.Renameat(folder, scratchName, folder, name)
	}))
}

func writeScratch(folder int, source content, n node) error {
	if err := unix.Unlinkat(folder, scratchName, 0); err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	if n.kind() == unix.S_IFLNK {
		target, err := io.ReadAll(io.NewSectionReader(source, 0, source.Size()))
		return errors.Join(err, unix.Symlinkat(string(target), folder, scratchName))
	}
	fd, err := unix.Openat(folder, scratchName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file, modified := os.NewFile(uintptr(fd), scratchName), unix.NsecToTimespec(n.Modified)
	_, err = io.Copy(file, source.file)
	err = errors.Join(err, unix.Fchmod(fd, n.Mode&0o7777), file.Close(),
		unix.UtimesNanoAt(folder, scratchName, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW))
	if err != nil {
		_ = unix.Unlinkat(folder, scratchName, 0) // or the next apply does
	}
	return err
}

// forget takes what was applied out of the copy, which then shows the host's own. What cannot go gets a new base.
func (p *Pending) forget(applied []Change) error {
	for _, c := range applied {
		if delete(p.bases, c.Path); !c.isCovered && !c.next.isDir() {
			if err := p.copy.at(c.Path, func(folder int, name string) error { return unix.Unlinkat(folder, name, 0) }); err != nil {
				return errors.Join(err, p.close())
			}
		}
	}
	now := time.Now().UnixNano()
	for _, c := range applied {
		if c.next.Mode == 0 {
			continue
		}
		host, err := p.host.stat(c.Path)
		if err != nil {
			return errors.Join(err, p.close())
		}
		p.bases[c.Path] = base{host, now, "-"}
	}
	p.stored = p.bases
	if err := p.scan(0); err != nil {
		return err
	}
	return p.keep()
}
