package recorder

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

func onHost(path string) bool { return unix.Access(path, unix.F_OK) == nil || path == "/" }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// holdsFiles reports whether path is a folder of the host's that is not empty.
func holdsFiles(path string) bool {
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return err == nil
}

// hostAllows reports whether a change that fails inside would have come to something bare.
func hostAllows(change event.Change, at event.Place) bool {
	var stat unix.Stat_t
	err := unix.Lstat(at.Path, &stat)
	if err != nil && (change.NeedsFile() || !errors.Is(err, unix.ENOENT)) {
		return false
	}
	switch {
	case err != nil, change == event.Remove, change == event.Replace:
		return unix.Access(filepath.Dir(at.Path), unix.W_OK|unix.X_OK) == nil
	case change == event.Adjust:
		return int(stat.Uid) == os.Geteuid() || os.Geteuid() == 0
	case change == event.MakeFolder: // mkdir -p would have gone on inside it
		return stat.Mode&unix.S_IFMT == unix.S_IFDIR && unix.Access(at.Path, unix.W_OK) == nil
	default:
		// Opening a folder for writing fails, but cp takes one that it cannot see for a new file.
		return (stat.Mode&unix.S_IFMT != unix.S_IFDIR || !at.Exists) && unix.Access(at.Path, unix.W_OK) == nil
	}
}
