package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// An Entry describes a stored session.
type Entry struct {
	// Project and Name are empty if its file is damaged.
	ID, Project, Name string
	LastUse           time.Time
	InUse             bool
}

// List returns every session, the last used first. This process must have none open.
func List(stateDir string) ([]Entry, error) {
	folders, err := os.ReadDir(folderOf(stateDir, ""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, folder := range folders {
		if entry, err := describe(stateDir, folder.Name()); err == nil {
			entries = append(entries, entry)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.LastUse.Compare(a.LastUse) })
	return entries, nil
}

func describe(stateDir, id string) (Entry, error) {
	file, err := os.Open(folderOf(stateDir, id) + "/" + aboutFile)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{ID: id, LastUse: info.ModTime(), InUse: locks{int(file.Fd())}.heldByOther(inUse)}
	_, _ = fmt.Fscanf(file, formatVersion+" %q %q", &entry.Name, &entry.Project)
	return entry, nil
}

// Size adds up the disk space of a session's files, as far as they can be reached.
func Size(stateDir, id string) int64 { return sizeOf(unix.AT_FDCWD, folderOf(stateDir, id), 0) }

func sizeOf(parent int, name string, depth int) int64 {
	const blockSize, maxDepth = 512, 500
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return 0
	}
	size := stat.Blocks * blockSize
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || depth == maxDepth {
		return size
	}
	folder, err := openFolder(parent, name)
	if err != nil {
		return size
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // a running command may be removing them
	for _, each := range names {
		size += sizeOf(int(folder.Fd()), each, depth+1)
	}
	return size
}

func openFolder(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}
