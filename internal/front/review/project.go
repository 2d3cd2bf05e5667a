package review

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/resolve/session"
)

// projectFile says which directory the changes were made on, and where that directory last was.
const projectFile = layerDir + "/project"

// An identity tells a directory from every other, wherever it is moved within its file system.
// It has no device number, since those can change with a reboot.
type identity struct {
	inode uint64
	// birth tells the directory from a later one that reuses its inode. It is empty if the file system gives
	// neither a birth time nor a file handle.
	birth string
}

// identify returns the zero identity if no directory is at path.
func identify(path string) identity {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return identity{}
	}
	return identity{inode: stat.Ino, birth: birthOf(path)}
}

// writeProject writes the projectFile of the review in dir. It leaves one that is already right, because replacing a
// file can wait for the disk.
func writeProject(dir, project string) error {
	id := identify(project)
	text := fmt.Sprintf("%s %d %q %q\n", formatVersion, id.inode, id.birth, project)
	current, _ := hostfs.Read(dir+projectFile, longestLine) // One that cannot be read is replaced.
	if current == text {
		return nil
	}
	return hostfs.Replace(dir+projectFile, []byte(text))
}

// An Entry describes a review that has pending changes.
type Entry struct {
	ID, Session string
	// Project is where its directory last was.
	Project string

	dir string
	// madeOn identifies the project's directory. It is nil for a review without a projectFile.
	madeOn *identity
}

// readEntry fails if nothing is pending in a review, or if its format is unknown.
func readEntry(stateDir, id string) (Entry, error) {
	e := Entry{ID: id, dir: stateDir + reviewsDir + id}
	if err := unix.Access(e.dir+layerDir, unix.F_OK); err != nil {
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
	// If the file is damaged, the review belongs to no directory, and can still be applied or discarded by id.
	e.madeOn = new(identity)
	var project string
	_, err = fmt.Sscanf(text, formatVersion+" %d %q %q", &e.madeOn.inode, &e.madeOn.birth, &project)
	if err == nil {
		e.Project = project
	}
	return e, nil
}

// BelongsTo reports whether the changes were made on the directory that is now at path.
func (e Entry) BelongsTo(path string) bool {
	now := identify(path)
	switch {
	case now == identity{}:
		return false
	case e.madeOn == nil:
		return e.matchesByID(path, now)
	case now.birth == "":
		// An inode alone may be that of a new directory, or of one on another disk.
		return *e.madeOn == now && path == e.Project
	}
	return *e.madeOn == now
}

// matchesByID is BelongsTo for a review without a projectFile. Its id is a hash that covers the directory's birth
// time, where that is known. Directories that were made together share that time, so a moved one must also have the
// inode that the bases name.
func (e Entry) matchesByID(path string, now identity) bool {
	id, knowsBirth := session.IDBeforeMove(e.Project, path, e.Session)
	if id != e.ID {
		return false
	}
	bases, _ := readBases(e.dir) // A run that was killed has left none.
	root, hasBase := bases["."]
	if hasBase && root.Inode != now.inode {
		return false
	}
	return path == e.Project || hasBase && knowsBirth
}

// IsStray reports whether the project has been moved, deleted or replaced.
func (e Entry) IsStray() bool { return !e.BelongsTo(e.Project) }
