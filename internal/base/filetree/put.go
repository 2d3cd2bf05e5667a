package filetree

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// ScratchName is the name of a file while it is being written, before it is renamed into place. If that is
// interrupted, the next Put in the directory removes it.
const ScratchName = ".cordon-applying"

// MakeDir makes a directory with exactly this mode.
func (t *Tree) MakeDir(path string, mode uint32) error {
	return t.At(path, func(dir int, name string) error {
		if err := unix.Mkdirat(dir, name, 0o700); err != nil {
			return err
		}
		return chmodAt(dir, name, mode)
	})
}

// Put puts a regular file or a symlink in place with a rename. So nobody sees half of it, and nothing is written
// through a symlink or a hard link that is at that path. check may be nil. It is called just before the rename,
// and can prevent it.
func (t *Tree) Put(path string, source Content, check func() error) error {
	err := t.At(path, func(dir int, _ string) error { return writeScratch(dir, source) })
	if err != nil {
		return err
	}
	if check != nil {
		err = check()
	}
	if err == nil {
		err = t.At(path, func(dir int, name string) error { return unix.Renameat(dir, ScratchName, dir, name) })
	}
	if err == nil {
		return nil
	}
	return errors.Join(err, t.At(path, func(dir int, _ string) error { return unix.Unlinkat(dir, ScratchName, 0) }))
}

// writeScratch creates the scratch file in dir, with the bytes, kind, mode and mtime of source.
func writeScratch(dir int, source Content) error {
	n := source.Node
	err := unix.Unlinkat(dir, ScratchName, 0)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	if n.IsSymlink() {
		target, err := io.ReadAll(source.FromStart())
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target), dir, ScratchName)
	}
	fd, err := unix.Openat(dir, ScratchName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), ScratchName)
	_, copyErr := io.Copy(file, source.reader())
	chmodErr := unix.Fchmod(fd, n.Perm())
	var syncErr error
	if source.MustSync {
		syncErr = file.Sync()
	}
	closeErr := file.Close()
	modified := unix.NsecToTimespec(n.Modified)
	timesErr := unix.UtimesNanoAt(dir, ScratchName, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
	err = errors.Join(copyErr, chmodErr, syncErr, closeErr, timesErr)
	if err != nil {
		_ = unix.Unlinkat(dir, ScratchName, 0) // If this fails too, the next Put removes it.
	}
	return err
}
