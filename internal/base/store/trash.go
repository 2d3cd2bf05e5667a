package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A tree that is to be deleted is first renamed into the trash directory. It is thereby gone from its place at once,
// and a later run can finish a deletion that was cut short.
func trashDir(stateDir string) string { return stateDir + "/trash" }

// IsNoSpace reports whether err says that a disk or a quota is full.
func IsNoSpace(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// Discard deletes a directory under stateDir that commands have filled, also on a full disk.
// The directory is gone from its place at once. One that does not exist is no error.
func Discard(stateDir, path string) error {
	trashed, err := MoveToTrash(stateDir, path)
	if IsNoSpace(err) {
		// The trash directory needs an inode and a block, but a new name in the same directory needs neither.
		trashed = path + ".discarded"
		leftoverErr := RemoveTree(context.Background(), trashed)
		err = errors.Join(leftoverErr, os.Rename(path, trashed))
	}
	if err != nil {
		return ignoreNotExist(err)
	}
	return RemoveTree(context.Background(), trashed)
}

// MoveToTrash renames a directory under stateDir into the trash, and returns its new path.
func MoveToTrash(stateDir, path string) (trashed string, err error) {
	trashed = trashDir(stateDir) + "/" + rand.Text()
	for {
		if err := os.MkdirAll(trashDir(stateDir), 0o700); err != nil {
			return "", err
		}
		err := os.Rename(path, trashed)
		// Another process's EmptyTrash may have removed the trash directory between the two calls.
		wasTrashRemoved := errors.Is(err, fs.ErrNotExist) && unix.Access(path, unix.F_OK) == nil
		if !wasTrashRemoved {
			return trashed, err
		}
	}
}

// HasTrash reports whether [EmptyTrash] has anything to do.
func HasTrash(stateDir string) bool { return unix.Access(trashDir(stateDir), unix.F_OK) == nil }

// EmptyTrash deletes what is in the trash, and then the trash directory, until ctx ends.
func EmptyTrash(ctx context.Context, stateDir string) {
	isStale := func(string) bool { return true }
	Sweep(ctx, trashDir(stateDir), isStale, func(path string) error { return RemoveTree(ctx, path) })
	_ = unix.Rmdir(trashDir(stateDir)) // This fails if anything is left for the next time.
}

// RemoveTree deletes a directory that no command can reach any more. Several processes may do so at once.
//
// A command may have left a tree of any depth, with any modes, which os.RemoveAll cannot delete. Here each
// subdirectory is renamed to the top of the tree before it is emptied, so neither file descriptors nor PATH_MAX
// can run out.
func RemoveTree(ctx context.Context, tree string) error {
	for ctx.Err() == nil {
		if err := unix.Rmdir(tree); !errors.Is(err, unix.ENOTEMPTY) {
			return ignoreNotExist(os.NewSyscallError("rmdir", err))
		}
		err := forEachEntry(ctx, unix.AT_FDCWD, tree, func(top int, name string) error {
			isFullDir, err := removeEntry(top, name)
			if !isFullDir {
				return err
			}
			return emptyDir(ctx, top, top, name)
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// emptyDir removes the files of the directory name in parent, and renames its subdirectories into top.
// Where a full disk has no room for another name in top, it descends instead, and a later pass finds the rest.
func emptyDir(ctx context.Context, top, parent int, name string) error {
	return forEachEntry(ctx, parent, name, func(dir int, name string) error {
		isFullDir, err := removeEntry(dir, name)
		if !isFullDir {
			return err
		}
		err = unix.Renameat(dir, name, top, rand.Text())
		if IsNoSpace(err) {
			return emptyDir(ctx, top, dir, name)
		}
		return os.NewSyscallError("rename", err)
	})
}

// removeEntry removes a file or an empty directory. A directory that is not empty gets mode 0700 instead,
// so that it can be listed and renamed.
func removeEntry(parent int, name string) (isFullDir bool, err error) {
	if unix.Unlinkat(parent, name, 0) == nil {
		return false, nil
	}
	err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	if errors.Is(err, unix.ENOTEMPTY) {
		// Only a real directory gives this error, so the chmod follows no symlink.
		err = unix.Fchmodat(parent, name, 0o700, 0)
		isFullDir = err == nil
	}
	if err != nil {
		return false, &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return isFullDir, nil
}

// forEachEntry calls visit for each entry of the directory name in parent.
// What another process has removed meanwhile is no error.
func forEachEntry(ctx context.Context, parent int, name string, visit func(dir int, name string) error) error {
	const batchSize = 256
	dir, err := OpenDir(parent, name)
	if err != nil {
		return ignoreNotExist(err)
	}
	defer dir.Close()
	for {
		entries, readErr := dir.Readdirnames(batchSize)
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		for _, entry := range entries {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := ignoreNotExist(visit(int(dir.Fd()), entry)); err != nil {
				return err
			}
		}
		if readErr != nil {
			return ignoreNotExist(readErr)
		}
	}
}

// OpenDir opens the directory name in parent, which may be unix.AT_FDCWD. It follows no symlink there.
func OpenDir(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}
