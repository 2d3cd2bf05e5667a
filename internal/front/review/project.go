package review

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/resolve/session"
)

// projectFile says which folder the changes were made on, and where that folder last was.
const projectFile = layerFolder + "/project"

// An identity tells a folder from every other, wherever it is moved within its file system.
// It has no device number, since those can change with a reboot.
type identity struct {
	inode uint64
	// birth tells the folder from a later one that gets its inode. It is empty if the file system has nothing for that.
	birth string
}

// identify returns the zero identity if no folder is at path.
func identify(path string) identity {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return identity{}
	}
	return identity{stat.Ino, birthOf(path)}
}

// writeProject leaves a file that is right as it is, since replacing one can wait for the disk.
func writeProject(dir, project string) error {
	folder := identify(project)
	text := fmt.Sprintf("%s %d %q %q\n", formatVersion, folder.inode, folder.birth, project)
	if have, _ := hostfs.Read(dir+projectFile, longestLine); have == text {
		return nil
	}
	return hostfs.Replace(dir+projectFile, []byte(text))
}

// An Entry describes a review that has pending changes.
type Entry struct {
	ID, Session string
	// Project is where its folder last was.
	Project string

	dir string
	// folder is nil for a review without a projectFile.
	folder *identity
}

// readEntry fails if nothing is pending in a review, or if its format is unknown.
func readEntry(stateDir, id string) (Entry, error) {
	e := Entry{ID: id, dir: stateDir + reviewsFolder + id}
	if err := unix.Access(e.dir+layerFolder, unix.F_OK); err != nil {
		return Entry{}, err
	}
	about, err := hostfs.Read(e.dir+aboutFile, longestLine)
	if err != nil {
		return Entry{}, err
	}
	if _, err := fmt.Sscanf(about, formatVersion+" %q %q", &e.Session, &e.Project); err != nil {
		return Entry{}, err
	}
	text, err := hostfs.Read(e.dir+projectFile, longestLine)
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	}
	// If the file is damaged, the review belongs to no folder, and can still be settled by its id.
	e.folder = new(identity)
	var project string
	if _, err := fmt.Sscanf(text, formatVersion+" %d %q %q", &e.folder.inode, &e.folder.birth, &project); err == nil {
		e.Project = project
	}
	return e, nil
}

// BelongsTo reports whether the changes were made on the folder that is now at path.
func (e Entry) BelongsTo(path string) bool {
	now := identify(path)
	switch {
	case now == identity{}:
		return false
	case e.folder == nil:
		return e.matchesByID(path, now)
	case now.birth == "":
		// An inode alone may be that of a new folder, or of one on another disk.
		return *e.folder == now && path == e.Project
	}
	return *e.folder == now
}

// matchesByID is BelongsTo for a review without a projectFile. Its id holds the folder's time of birth, where that is
// known. Folders that were made together share that time, so a moved one must also have the inode that the bases name.
func (e Entry) matchesByID(path string, now identity) bool {
	id, knowsBirth := session.IDBeforeMove(e.Project, path, e.Session)
	if id != e.ID {
		return false
	}
	bases, _ := readBases(e.dir) // a run that was killed has left none
	root, hasBase := bases["."]
	if hasBase && root.Inode != now.inode {
		return false
	}
	return path == e.Project || hasBase && knowsBirth
}

// IsStray reports whether the project has been moved, deleted or replaced.
func (e Entry) IsStray() bool { return !e.BelongsTo(e.Project) }
