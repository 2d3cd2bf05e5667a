package hold

import (
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/nofollow"
)

// This file looks at the host's side of a unit, and makes and removes the mount points there.

// locate returns the entry at a real path of the host's or of the store's.
func locate(path string) (fileop.Entry, error) { return locateIn("/", path[1:]) }

// locateIn follows the symlinks in top, which is trusted, and none in path.
func locateIn(top, path string) (fileop.Entry, error) {
	dir, err := unix.Open(top, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fileop.Entry{}, err
	}
	defer unix.Close(dir)
	return fileop.Locate(dir, path)
}

func changeHost(path string, call fileop.Call) error {
	entry, err := locate(path)
	if err != nil {
		return err
	}
	defer entry.Close()
	_, err = entry.Do(call)
	return err
}

// IsPlaceholder reports whether the host's file at path is only there to be mounted on.
func IsPlaceholder(path string) bool {
	target, _ := os.Readlink(path) // Any other file has no target.
	return target == hostfs.Placeholder
}

// placeholderByte returns the byte of the locks that each run shares while it needs the placeholder at path.
func placeholderByte(path string) int64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, path) // A hash takes any write.
	const bits = 48
	return 1 + int64(hash.Sum64()>>(64-bits))
}

func removePlaceholder(path string) error {
	if !IsPlaceholder(path) {
		return nil
	}
	if err := changeHost(path, fileop.Call{Kind: fileop.Unlink}); !hostfs.IsMissing(err) {
		return err
	}
	return nil
}

// namesIn lists a directory of the host's. It fails if that has more entries than there can be units.
func namesIn(dir string) ([]string, error) {
	how := unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, dir, &how)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	names, err := file.Readdirnames(held.MaxEntries)
	switch {
	case len(names) == held.MaxEntries:
		return nil, unix.ENOTEMPTY
	case errors.Is(err, io.EOF):
		return nil, nil
	}
	return names, err
}

// IsOnlyMountPoint reports whether the host has nothing of its own at path.
func IsOnlyMountPoint(path string) bool {
	if nofollow.KindOf(path) == unix.S_IFDIR {
		names, err := namesIn(path)
		return err == nil && len(names) == 0
	}
	return nofollow.KindOf(path) == 0 || IsPlaceholder(path)
}

// ErrOtherType is the cause for refusing a change that no mount could show.
var ErrOtherType = errors.New("a folder and a file cannot take each other's place")

func canMountOn(path string, isDir bool) bool {
	return (nofollow.KindOf(path) == unix.S_IFDIR) == isDir || IsOnlyMountPoint(path)
}

// clearMountPoint removes what the host has at path only to be mounted on.
func clearMountPoint(path string) error {
	if nofollow.KindOf(path) == unix.S_IFDIR && IsOnlyMountPoint(path) {
		return changeHost(path, fileop.Call{Kind: fileop.RemoveDir})
	}
	return removePlaceholder(path)
}

// makeMountPoint gives the host a directory, or anything else, at path.
func (h *Holder) makeMountPoint(path string, isDir bool) error {
	if !canMountOn(path, isDir) {
		return ErrOtherType
	}
	if (nofollow.KindOf(path) == unix.S_IFDIR) != isDir {
		if err := clearMountPoint(path); err != nil {
			return err
		}
	}
	isMissing := nofollow.KindOf(path) == 0
	if !isDir && !h.placeholders[path] && (isMissing || IsPlaceholder(path)) {
		if err := h.locks.Share(placeholderByte(path)); err != nil {
			return err
		}
		h.placeholders[path] = true
	}
	switch {
	case !isMissing:
		return nil
	case isDir:
		return changeHost(path, fileop.Call{Kind: fileop.MakeDir, Mode: 0o755})
	default:
		return changeHost(path, fileop.Call{Kind: fileop.Symlink, Target: hostfs.Placeholder})
	}
}

// countEntries returns how many files a tree has, or limit if that is less. What cannot be read is left out.
func countEntries(tree string, limit int) (count int) {
	_ = filepath.WalkDir(tree, func(_ string, _ fs.DirEntry, err error) error {
		if err == nil {
			count++
		}
		if count == limit {
			return filepath.SkipAll
		}
		return nil
	})
	return count
}

// mayBeOpenForWriting looks at each file of a stored tree. The kernel gives no read lease on one that is being written.
func mayBeOpenForWriting(stored string) bool {
	err := filepath.WalkDir(stored, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
			return err
		}
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
		return err
	})
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// levels returns how many names lead from dir down to path.
func levels(path, dir string) int { return strings.Count(path[len(dir):], "/") }
