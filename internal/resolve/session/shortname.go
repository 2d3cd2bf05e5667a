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
)

// The path of a Unix socket has 107 bytes at most, and that of a session's temporary folder is longer.
// So in a tier without mounts $TMPDIR is a symlink, in a folder of the user's under /var/tmp.
//
// That folder holds nothing but such symlinks, which give no access to what they name. It is not trusted either:
// another user may have taken its name, and a command that was granted its parent may have changed anything in it.

// userFolderName is the usual name of that folder, and the start of any other.
func userFolderName() string { return "cordon-" + strconv.Itoa(os.Geteuid()) }

// sharedParents lists the folders in which any user can make one, the best first.
// Commands are often granted /tmp, so only a symlink ever goes there, and only if these fail.
func sharedParents() []string {
	// Inside another cordon, only its $TMPDIR can be written. Its real path would be too long.
	if outer := os.TempDir(); filepath.IsAbs(outer) && strings.Contains(outer, "/"+userFolderName()) {
		return []string{filepath.Clean(outer)}
	}
	return []string{hostfs.RealPath("/var/tmp"), hostfs.RealPath("/dev/shm")}
}

// Shorten gives the temporary folder a short name, if it can. The long name serves for all but sockets.
func (s *Session) Shorten(moved *policy.Relocation) {
	const nameLength = 12
	name := digest(moved.Temporary)[:nameLength]
	for _, parent := range append(sharedParents(), hostfs.RealPath("/tmp")) {
		if s.spec.Decide(hostfs.RealPath(parent)).Access == policy.Writable {
			continue
		}
		if link, err := linkUnder(parent, name, moved.Temporary); err == nil {
			moved.TemporaryName = link
			s.shortName = link
			return
		}
	}
}

// linkUnder makes a symlink to target in a folder of the user's under parent, and returns its path.
func linkUnder(parent, name, target string) (string, error) {
	usual := filepath.Join(parent, userFolderName())
	if err := os.Mkdir(usual, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if linkIn(usual, name, target) == nil {
		return filepath.Join(usual, name), nil
	}
	// An earlier run may have made another folder already. Using that keeps $TMPDIR the same.
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if strings.HasPrefix(dir, usual+"-") && linkIn(dir, name, target) == nil {
			return filepath.Join(dir, name), nil
		}
	}
	// Nobody can take a name that is not known beforehand.
	dir, err := os.MkdirTemp(parent, userFolderName()+"-")
	if err != nil {
		return "", err
	}
	if err := linkIn(dir, name, target); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return filepath.Join(dir, name), nil
}

// linkIn sees to it that name in dir is a symlink to target. It fails unless dir is a folder of the user's alone.
func linkIn(dir, name, target string) error {
	folder, err := openOwnFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	fd := int(folder.Fd())
	if readLink(fd, name) == target {
		return nil
	}
	removeStaleLinks(folder)
	fresh := rand.Text()
	if err := unix.Symlinkat(target, fd, fresh); err != nil {
		return err
	}
	if err := unix.Renameat(fd, fresh, fd, name); err != nil {
		return errors.Join(err, unix.Unlinkat(fd, fresh, 0))
	}
	return nil
}

// openOwnFolder follows no symlink at dir, and fails if anyone else has access to the folder.
func openOwnFolder(dir string) (*os.File, error) {
	folder, err := openFolder(unix.AT_FDCWD, dir)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(folder.Fd()), &stat)
	if err != nil || stat.Mode&0o777 != 0o700 || int(stat.Uid) != os.Geteuid() {
		_ = folder.Close()
		return nil, fmt.Errorf("%s is not a folder of yours alone", dir)
	}
	return folder, nil
}

// readLink returns "" for anything but a symlink.
func readLink(folder int, name string) string {
	var target [unix.PathMax]byte
	length, err := unix.Readlinkat(folder, name, target[:])
	if err != nil {
		return ""
	}
	return string(target[:length])
}

// removeStaleLinks removes the short names of sessions that are gone. What it misses can wait for a later run.
func removeStaleLinks(folder *os.File) {
	fd := int(folder.Fd())
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		target := readLink(fd, name)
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
	if folder, err := openOwnFolder(filepath.Dir(s.shortName)); err == nil {
		_ = unix.Unlinkat(int(folder.Fd()), filepath.Base(s.shortName), 0)
		_ = folder.Close()
	}
}
