package fileop

import (
	"crypto/rand"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// Rename is renameat2, for two entries on one mount.
func Rename(from, to Entry, flags uint) error {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL // RENAME_WHITEOUT would make a device.
	}
	return proc.WithoutCapabilities(func() error { return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags) })
}

// A Copy stands in for a rename or a hard link between two trees that must share no file. Its methods fail with EXDEV
// for what they cannot copy, which tells a program to do that by itself.
type Copy struct {
	From, To Entry
	// MaxBytes and MaxEntries bound what is copied.
	MaxBytes   int64
	MaxEntries int
	// MayHold says whether a directory that is copied may have an entry of this name. If it is nil, none may.
	MayHold func(name string) bool
}

// Link has the effect of link, but for the two names being of different files.
func (c Copy) Link() error {
	if c.From.Type() == unix.S_IFDIR {
		return unix.EPERM
	}
	return proc.WithoutCapabilities(func() error { return c.install(unix.RENAME_NOREPLACE) })
}

// Rename has the effect of renameat2, but for the file being a new one.
func (c Copy) Rename(flags uint) error {
	if flags&^unix.RENAME_NOREPLACE != 0 {
		return unix.EXDEV
	}
	return proc.WithoutCapabilities(func() error {
		// This is asked first, so that a rename which fails leaves the target as it was.
		if err := unix.Faccessat(c.From.dir, ".", unix.W_OK|unix.X_OK, unix.AT_EACCESS); err != nil {
			return err
		}
		if err := c.install(flags); err != nil {
			return err
		}
		return c.From.removeAll()
	})
}

// install makes the copy under another name, so that it appears whole or not at all.
func (c Copy) install(flags uint) error {
	// The kernel would replace a mount point of another namespace than the caller's.
	if fd, _, err := c.To.pin(); err == nil {
		_ = unix.Close(fd)
	} else if !errors.Is(err, unix.ENOENT) {
		return err
	}
	temporary := Entry{dir: c.To.dir, name: "tmp-cordon-" + rand.Text()}
	err := c.copy(c.From, temporary)
	if err == nil {
		err = unix.Renameat2(temporary.dir, temporary.name, c.To.dir, c.To.name, flags)
	}
	if err != nil {
		_ = temporary.removeAll() // The first error is the call's.
	}
	return err
}

// copy counts what it copies off the bounds.
func (c *Copy) copy(from, to Entry) error {
	fd, stat, err := from.pin()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	c.MaxEntries--
	if c.MaxEntries < 0 {
		return unix.EXDEV
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		err = c.copyFile(fd, to, stat.Mode)
	case unix.S_IFLNK:
		err = copySymlink(fd, to)
	case unix.S_IFDIR:
		err = c.copyDir(fd, to, stat.Mode)
	default:
		err = unix.EXDEV
	}
	if err != nil {
		return err
	}
	return to.change(Call{Kind: SetTimes, Times: []unix.Timespec{stat.Atim, stat.Mtim}})
}

func (c *Copy) copyFile(pinned int, to Entry, mode uint32) error {
	// With O_NONBLOCK, a lease that the command has on the file cannot make this wait.
	source, err := os.OpenFile(linkTo(pinned), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return unix.EXDEV
	}
	defer source.Close()
	target, err := to.create(unix.O_WRONLY, mode)
	if err != nil {
		return err
	}
	copied, err := io.Copy(target, io.LimitReader(source, c.MaxBytes+1))
	c.MaxBytes -= copied
	if c.MaxBytes < 0 {
		err = unix.EXDEV
	}
	return errors.Join(err, target.Close())
}

func copySymlink(pinned int, to Entry) error {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(pinned, "", target)
	if err != nil {
		return err
	}
	return unix.Symlinkat(string(target[:n]), to.dir, to.name)
}

func (c *Copy) copyDir(pinned int, to Entry, mode uint32) error {
	source, err := os.Open(linkTo(pinned))
	if err != nil || mode&unix.S_IRWXU != unix.S_IRWXU {
		_ = source.Close()
		return unix.EXDEV // It could not be read now, or not be emptied afterwards.
	}
	defer source.Close()
	names, err := source.Readdirnames(c.MaxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := to.change(Call{Kind: MakeDir, Mode: mode}); err != nil {
		return err
	}
	target, err := to.open(unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	for _, name := range names {
		if c.MayHold == nil || !c.MayHold(name) {
			return unix.EXDEV
		}
		if err := c.copy(Entry{dir: pinned, name: name}, Entry{dir: target, name: name}); err != nil {
			return err
		}
	}
	return nil
}

// RemoveAll removes the entry's file or tree.
func (e Entry) RemoveAll() error { return proc.WithoutCapabilities(e.removeAll) }

func (e Entry) removeAll() error {
	// The kernel refuses to remove a mount point only in the caller's own mount namespace, and pin refuses any.
	fd, stat, err := e.pin()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return unix.Unlinkat(e.dir, e.name, 0)
	}
	entries, err := os.ReadDir(linkTo(fd))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := (Entry{dir: fd, name: entry.Name()}).removeAll(); err != nil {
			return err
		}
	}
	return unix.Unlinkat(e.dir, e.name, unix.AT_REMOVEDIR)
}
