package session

import (
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// An Entry describes a stored session.
type Entry struct {
	ID string
	// Project and Name are empty if the session file is damaged.
	Project, Name string
	LastUse       time.Time
	InUse         bool
}

// List returns every session, the most recently used first. This process must have no session open,
// because closing a session file here would drop its locks.
func List(stateDir string) ([]Entry, error) {
	dirs, err := os.ReadDir(sessionsDir(stateDir))
	if err != nil {
		return nil, ignoreNotExist(err)
	}
	var entries []Entry
	for _, dir := range dirs {
		entry, err := readEntry(stateDir, dir.Name())
		if hostfs.IsMissing(err) {
			continue // It is not a session, or has just been removed.
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.LastUse.Compare(a.LastUse) })
	return entries, nil
}

func readEntry(stateDir, id string) (Entry, error) {
	const maxFileSize = 1 << 20
	file, err := os.Open(sessionFile(sessionDir(stateDir, id)))
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Entry{}, err
	}
	locks := store.LockFile{FD: int(file.Fd())}
	entry := Entry{ID: id, LastUse: info.ModTime(), InUse: locks.IsHeldByOther(inUseByte)}
	// A damaged session is listed all the same, so that the user can remove it by its id.
	line, _ := io.ReadAll(io.LimitReader(file, maxFileSize))
	_ = store.ParseLine(string(line), &entry.Name, &entry.Project)
	return entry, nil
}

// Size adds up the disk space of a session's files, as far as they can be reached.
func Size(stateDir, id string) int64 { return treeSize(unix.AT_FDCWD, sessionDir(stateDir, id), 0) }

func treeSize(parent int, name string, depth int) int64 {
	const (
		blockSize = 512
		// Each level keeps a file descriptor open, and a command can make a tree of any depth.
		maxDepth = 500
	)
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return 0
	}
	size := stat.Blocks * blockSize
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || depth == maxDepth {
		return size
	}
	dir, err := store.OpenDir(parent, name)
	if err != nil {
		return size
	}
	defer dir.Close()
	entries, _ := dir.Readdirnames(0) // A running command may be removing them.
	for _, entry := range entries {
		size += treeSize(int(dir.Fd()), entry, depth+1)
	}
	return size
}
