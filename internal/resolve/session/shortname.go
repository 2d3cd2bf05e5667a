package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// The path of a Unix socket has at most 107 bytes, and the path of a session's temporary directory is longer.
// So in a tier without mounts $TMPDIR is a short name for it: a symlink in /var/tmp/cordon-UID, the link directory.
//
// The link directory holds nothing but such symlinks, which give no access to their targets. It is not trusted either:
// another user may have taken its name, and a command that was granted /var/tmp may have changed anything in it.

// linkDirName returns the usual name of the link directory. Any other name for it starts with the same text.
func linkDirName() string { return "cordon-" + strconv.Itoa(os.Geteuid()) }

// sharedTempDirs lists the directories in which any user can create one, the best first.
// /tmp is not among them, because commands are often granted it.
func sharedTempDirs() []string {
	// Inside another cordon, only its $TMPDIR can be written. That symlink is not resolved: its target is too long.
	if outer := os.TempDir(); filepath.IsAbs(outer) && strings.Contains(outer, "/"+linkDirName()) {
		return []string{filepath.Clean(outer)}
	}
	return []string{hostfs.RealPath("/var/tmp"), hostfs.RealPath("/dev/shm")}
}

// Shorten creates a short name for the temporary directory, and sets relocation.TemporaryName to it.
// If it cannot, the long name stays, which serves for everything but Unix sockets.
func (s *Session) Shorten(relocation *policy.Relocation) {
	const nameLength = 12
	name := store.Name(relocation.Temporary)[:nameLength]
	// A mere symlink may go in /tmp, as a last resort.
	for _, parent := range append(sharedTempDirs(), hostfs.RealPath("/tmp")) {
		if s.spec.Decide(hostfs.RealPath(parent)).Access == policy.Writable {
			continue // The command could redirect the symlink.
		}
		if link, err := linkUnder(parent, name, relocation.Temporary); err == nil {
			relocation.TemporaryName = link
			s.shortName = link
			return
		}
	}
}

// linkUnder makes a symlink to target in a link directory under parent, and returns the symlink's path.
func linkUnder(parent, name, target string) (string, error) {
	usual := filepath.Join(parent, linkDirName())
	if err := os.Mkdir(usual, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if linkIn(usual, name, target) == nil {
		return filepath.Join(usual, name), nil
	}
	// The usual name is taken. An earlier run may have made another link directory, and using it keeps $TMPDIR the same.
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if strings.HasPrefix(dir, usual+"-") && linkIn(dir, name, target) == nil {
			return filepath.Join(dir, name), nil
		}
	}
	// Another user cannot take a random name beforehand.
	dir, err := os.MkdirTemp(parent, linkDirName()+"-")
	if err != nil {
		return "", err
	}
	if err := linkIn(dir, name, target); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return filepath.Join(dir, name), nil
}

// linkIn makes sure that name in linkDir is a symlink to target. It fails unless linkDir is the user's alone.
func linkIn(linkDir, name, target string) error {
	dir, err := openOwnDir(linkDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	fd := int(dir.Fd())
	if readLink(fd, name) == target {
		return nil
	}
	removeStaleLinks(dir)
	temporary := rand.Text()
	if err := unix.Symlinkat(target, fd, temporary); err != nil {
		return err
	}
	if err := unix.Renameat(fd, temporary, fd, name); err != nil {
		return errors.Join(err, unix.Unlinkat(fd, temporary, 0))
	}
	return nil
}

// openOwnDir opens a directory that the user owns and that has mode 0700. It follows no symlink at path.
func openOwnDir(path string) (*os.File, error) {
	dir, err := store.OpenDir(unix.AT_FDCWD, path)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(dir.Fd()), &stat)
	if err != nil || stat.Mode&0o777 != 0o700 || int(stat.Uid) != os.Geteuid() {
		_ = dir.Close()
		return nil, fmt.Errorf("%s is not a folder of yours alone", path)
	}
	return dir, nil
}

// readLink returns the target of the symlink name in dir, or "" if name is anything else.
func readLink(dir int, name string) string {
	var target [unix.PathMax]byte
	length, err := unix.Readlinkat(dir, name, target[:])
	if err != nil {
		return ""
	}
	return string(target[:length])
}

// removeStaleLinks removes the short names of sessions that are gone. What it misses can wait for a later run.
// Unlike [store.Sweep] it works through the open directory, because the path of a link directory is not trusted.
func removeStaleLinks(dir *os.File) {
	fd := int(dir.Fd())
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		target := readLink(fd, name)
		// The target's parent is checked, since a run creates the target itself only after the symlink.
		if target != "" && errors.Is(unix.Access(filepath.Dir(target), unix.F_OK), unix.ENOENT) {
			_ = unix.Unlinkat(fd, name, 0)
		}
	}
}

// removeShortName removes the symlink that [Session.Shorten] made. If that fails, a later run finds it stale.
func (s *Session) removeShortName() {
	if s.shortName == "" {
		return
	}
	dir, err := openOwnDir(filepath.Dir(s.shortName))
	if err != nil {
		return
	}
	defer dir.Close()
	_ = unix.Unlinkat(int(dir.Fd()), filepath.Base(s.shortName), 0)
}
