package gitfiles

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
)

// This file reads and writes the host's files. A command can turn any part of a path into a symlink, so none is followed.

type hostFile struct {
	exists  bool
	text    string
	mode    uint32
	version hostfs.Version
}

func readHost(path string) (hostFile, error) {
	file, err := hostfs.ReadExactly(path, gitrepo.MaxConfigSize)
	switch {
	case hostfs.IsMissing(err):
		return hostFile{}, nil
	case err != nil:
		return hostFile{}, err
	case !file.IsWhole:
		return hostFile{}, unix.EFBIG
	}
	var stat unix.Stat_t
	err = unix.Lstat(path, &stat)
	return hostFile{exists: true, text: file.Text, mode: stat.Mode & 0o777, version: file.Version}, err
}

func inParent(path string, do func(dir int, name string) error) error {
	dir, err := hostfs.OpenDirExactly(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return do(dir, filepath.Base(path))
}

// writeHost writes into the existing file, because a rename would drop the mounts on it in every run. If that fails, it
// tries to put the earlier text back.
func writeHost(path string, before hostFile, text string) error {
	if before.exists && before.text == text {
		return nil
	}
	flags := unix.O_WRONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	if !before.exists {
		flags |= unix.O_CREAT | unix.O_EXCL
	}
	return inParent(path, func(dir int, name string) error {
		fd, err := unix.Openat(dir, name, flags, 0o666)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), path)
		defer file.Close()
		if err := overwrite(file, text, len(before.text)); err != nil {
			return errors.Join(err, overwrite(file, before.text, len(text)))
		}
		return nil
	})
}

// overwrite pads text with newlines to the old length before it truncates the file. So a reader never finds the new
// text followed by a piece of the old one.
func overwrite(file *os.File, text string, oldLength int) error {
	padding := strings.Repeat("\n", max(oldLength-len(text), 0))
	if _, err := file.WriteAt([]byte(text+padding), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}
