package session

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// This file imitates an overlay, for the caches of downloads in the reduced tier, which cannot mount one.
//
// Such a cache starts as a symlink from the session's mirror directory to the host's cache, which is read-only.
// Before a command changes a path in it, each symlink on the way to that path is copied up. A symlink to a file
// becomes a copy of the file. A symlink to a directory becomes a merged directory: a real one in the session, with a
// symlink to each entry of the host's.
//
// Nothing here confines a command, so errors are ignored. If a call fails, the command's change fails too,
// or the command does not see a download of the host's.

// mergedDirRecords has a record for each merged directory, so that later runs can link to what the host has added.
// A record is a symlink whose text is the format's version, the ctime of the host's directory, and its path.
const mergedDirRecords = "twins"

// MakeWay copies up what lies on the way to a path that a command is about to change, if that is in a cache of
// downloads. commandPath is absolute, and its symlinks are not resolved.
func (s *Session) MakeWay(view *policy.View, commandPath string) {
	commandPath = filepath.Clean(commandPath)
	hostPath := view.UsualPath(commandPath)
	if hostPath == commandPath || !view.Decide(hostPath).Downloads {
		return
	}
	mirror, err := os.OpenRoot(view.Relocation.Mirror)
	if err != nil {
		return
	}
	defer mirror.Close()
	var upward []string
	for path := hostPath; view.Decide(path).Downloads; path = filepath.Dir(path) {
		upward = append(upward, path)
	}
	for _, path := range slices.Backward(upward) {
		if target, _ := mirror.Readlink(inMirror(path)); target != path {
			continue // It has been copied up already, or is the command's own.
		}
		if hostfs.RealPath(path) != path {
			continue // A symlink on the host may lead out of the cache, to a file that the command may not read.
		}
		s.recordMergedDir(path)
		if err := copyUp(mirror, path); errors.Is(err, fs.ErrNotExist) {
			_ = mirror.Remove(inMirror(path)) // The host has cleaned its cache, so the symlink dangles.
		}
	}
}

// dirChangeTime returns the ctime of a directory, or "" for anything else.
func dirChangeTime(path string) string {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return ""
	}
	return strconv.FormatInt(stat.Ctim.Nano(), 10)
}

func (s *Session) recordsDir() string { return s.dir + "/" + mergedDirRecords }

func (s *Session) recordFor(path string) string { return s.recordsDir() + "/" + store.Name(path) }

// recordMergedDir records the present ctime of the host's directory path. If that is no directory, it only removes
// the record. Call it before the directory is listed, so that a later run notices any change made during the listing.
func (s *Session) recordMergedDir(path string) {
	changeTime := dirChangeTime(path)
	_ = os.Remove(s.recordFor(path))
	if changeTime != "" && os.MkdirAll(s.recordsDir(), 0o700) == nil {
		_ = os.Symlink(store.VersionText+" "+changeTime+" "+path, s.recordFor(path))
	}
}

// refreshMergedDirs links to what the host has added to the merged directories since they were recorded.
func (s *Session) refreshMergedDirs(mirror *os.Root, view *policy.View) {
	records, _ := os.ReadDir(s.recordsDir()) // Most sessions have none.
	for _, record := range records {
		text, _ := os.Readlink(s.recordsDir() + "/" + record.Name())
		changeTime, path, isValid := strings.Cut(strings.TrimPrefix(text, store.VersionText+" "), " ")
		if isValid && dirChangeTime(path) != changeTime && view.Decide(path).Downloads {
			s.merge(mirror, path)
		}
	}
}

// merge adds to the session's directory a symlink for each entry of the host's directory dir that it lacks.
func (s *Session) merge(mirror *os.Root, dir string) {
	s.recordMergedDir(dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		err := mirror.Symlink(path, inMirror(path))
		if err != nil && entry.IsDir() {
			s.mergeIfSeparate(mirror, path)
		}
	}
}

// mergeIfSeparate merges the host's directory path into one that the session has created before the host had it.
func (s *Session) mergeIfSeparate(mirror *os.Root, path string) {
	info, err := mirror.Lstat(inMirror(path))
	if err == nil && info.IsDir() && !hostfs.Exists(s.recordFor(path)) {
		s.merge(mirror, path)
	}
}

// copyUp replaces the mirror's symlink to the host's path with a copy of that file, or with a merged directory.
// The swap is atomic, since other commands may be reading through the symlink.
func copyUp(mirror *os.Root, path string) error {
	source, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	parent, err := mirror.OpenRoot(filepath.Dir(inMirror(path)))
	if err != nil {
		return err
	}
	defer parent.Close()
	temporary := ".cordon-" + rand.Text()
	defer func() { _ = parent.RemoveAll(temporary) }() // After the swap, this name has the old symlink.
	if err := createCopy(parent, temporary, source); err != nil {
		return err
	}
	parentDir, err := parent.Open(".")
	if err != nil {
		return err
	}
	defer parentDir.Close()
	if _, err := parent.Readlink(filepath.Base(path)); err != nil {
		return nil // Another run has copied it up meanwhile.
	}
	return exchange(int(parentDir.Fd()), temporary, filepath.Base(path))
}

// createCopy creates name as a copy of the file source, or as a directory of symlinks into the directory source.
func createCopy(parent *os.Root, name string, source *os.File) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		file, err := parent.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, source, info.Size())
		return errors.Join(err, file.Close())
	}
	entries, err := source.Readdirnames(0)
	if err != nil {
		return err
	}
	if err := parent.Mkdir(name, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := parent.Symlink(source.Name()+"/"+entry, name+"/"+entry); err != nil {
			return err
		}
	}
	return nil
}
