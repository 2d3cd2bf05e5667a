package session

import (
	"crypto/rand"
	"errors"
	"hash/fnv"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// mountPointList is the file that lists a session's mount points, one [store.Line] for each key.
const mountPointList = "stand-ins"

// mountPoints manages what cordon itself creates in a session's private directories: the empty files and directories
// on which granted paths are mounted, the directories that lead to them, and symlinks. All count as mount points here.
//
// Commands write to the same directories, so each mount point is checked at every start. One that no run needs any
// more is removed, or a path that was once granted would stay behind as an empty file or directory.
//
// A mount point's key is its path from the session's directory.
type mountPoints struct {
	sessionDir string
	// locks is the session file, on which each run locks a byte for each mount point that it needs.
	locks store.LockFile
	// roots has the open private directories. An os.Root keeps a command's symlinks from leading out of one.
	roots map[string]*os.Root
	// needed has the keys of the mount points that this run needs. The value is true if this run has created it.
	needed map[string]bool
}

func newMountPoints(sessionDir string, locks store.LockFile) mountPoints {
	return mountPoints{sessionDir: sessionDir, locks: locks, roots: map[string]*os.Root{}, needed: map[string]bool{}}
}

// MakeMountPoint makes sure that path is a directory or a file. path is relative to dir,
// which [Layout.FolderFor] has named.
func (s *Session) MakeMountPoint(dir, path string, isDir bool) error {
	if isDir {
		return s.mountPoints.require(dir, path, fs.ModeDir, "")
	}
	return s.mountPoints.require(dir, path, regularFile, "")
}

// MakeLink is like [Session.MakeMountPoint], for a symlink to target.
func (s *Session) MakeLink(dir, path, target string) error {
	return s.mountPoints.require(dir, path, fs.ModeSymlink, target)
}

// regularFile is the [fs.FileMode.Type] of a regular file.
const regularFile fs.FileMode = 0

// root opens a private directory, once for the whole run.
func (m *mountPoints) root(dir string) (*os.Root, error) {
	if root, isOpen := m.roots[dir]; isOpen {
		return root, nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	m.roots[dir] = root
	return root, nil
}

func (m *mountPoints) close() {
	for _, root := range m.roots {
		_ = root.Close()
	}
}

// require makes sure that path in dir is of this kind and that its parent directories exist.
// It locks each of them, so that no other run removes one while this run lasts.
func (m *mountPoints) require(dir, path string, kind fs.FileMode, target string) error {
	key := strings.TrimPrefix(dir, m.sessionDir+"/") + "/" + path
	if _, isDone := m.needed[key]; isDone || path == "." {
		return nil
	}
	root, err := m.root(dir)
	if err != nil {
		return err
	}
	if err := m.require(dir, filepath.Dir(path), fs.ModeDir, ""); err != nil {
		return err
	}
	isNew, err := ensureEntry(root, path, kind, target)
	if err != nil {
		return err
	}
	m.needed[key] = isNew
	return m.locks.Share(lockByteFor(key))
}

// lockByteFor returns the byte of the session file that stands for a mount point.
// If two keys have the same hash, one of them is merely kept for longer.
func lockByteFor(key string) int64 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(key)) // Writing to a hash cannot fail.
	return mountPointLocks + int64(hash.Sum32())
}

// ensureEntry makes path a file of this kind, and reports whether it had to create one.
func ensureEntry(root *os.Root, path string, kind fs.FileMode, target string) (isNew bool, err error) {
	info, err := root.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, createEntry(root, path, kind, target)
	}
	if err != nil {
		return false, err
	}
	fits := info.Mode().Type() == kind
	if fits && kind == fs.ModeSymlink {
		present, _ := root.Readlink(path) // A symlink that cannot be read is replaced.
		fits = present == target
	}
	if !fits {
		if err := moveAside(root, path); err != nil {
			return false, err
		}
		return true, createEntry(root, path, kind, target)
	}
	if kind == fs.ModeDir && info.Mode()&0o700 != 0o700 {
		// A command has taken its own access away, without which nothing can be created or mounted in the directory.
		return false, root.Chmod(path, info.Mode().Perm()|0o700)
	}
	return false, nil
}

func createEntry(root *os.Root, path string, kind fs.FileMode, target string) error {
	switch kind {
	case fs.ModeDir:
		return root.Mkdir(path, 0o700)
	case fs.ModeSymlink:
		return root.Symlink(target, path)
	default:
		file, err := root.OpenFile(path, os.O_CREATE|os.O_EXCL, 0)
		if err != nil {
			return err
		}
		return file.Close()
	}
}

// moveAside frees the name path. What has content may be the user's work, so it is renamed and not deleted.
func moveAside(root *os.Root, path string) error {
	if removeIfEmpty(root, path) {
		return nil
	}
	return ignoreNotExist(root.Rename(path, path+".displaced-"+strings.ToLower(rand.Text()[:6])))
}

// removeIfEmpty removes anything but a file or a directory with content, and reports whether it has.
func removeIfEmpty(root *os.Root, path string) bool {
	info, err := root.Lstat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() > 0 {
		return false
	}
	return root.Remove(path) == nil
}

// updateList removes the listed mount points that no run needs, and lists those that this run has created.
// The caller holds the session's mutex.
func (m *mountPoints) updateList() error {
	listed, err := m.readList()
	if err != nil {
		return err
	}
	isChanged := false
	// In reverse order, the content of a directory comes before the directory.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(listed))) {
		if _, isNeeded := m.needed[key]; isNeeded || m.locks.IsHeldByOther(lockByteFor(key)) {
			continue
		}
		m.remove(key)
		delete(listed, key)
		isChanged = true
	}
	for key, isNew := range m.needed {
		if isNew && !listed[key] {
			listed[key] = true
			isChanged = true
		}
	}
	if !isChanged {
		return nil
	}
	var text []byte
	for key := range listed {
		text = append(text, store.Line(key)...)
	}
	return hostfs.Replace(m.sessionDir+"/"+mountPointList, text)
}

func (m *mountPoints) readList() (keys map[string]bool, err error) {
	const maxFileSize = 64 << 20
	text, err := store.Read(m.sessionDir+"/"+mountPointList, maxFileSize)
	if err != nil {
		return nil, err
	}
	keys = map[string]bool{}
	for line := range strings.Lines(text) {
		// A line that a crash has damaged is skipped. At worst an empty file stays behind.
		var key string
		if store.ParseLine(line, &key) == nil {
			keys[key] = true
		}
	}
	return keys, nil
}

// remove deletes a mount point. One that a command has filled, or made unreachable, is the command's from then on.
func (m *mountPoints) remove(key string) {
	// The key starts with its private directory. That is "home", or else two names such as "folders/tmp-HASH".
	dir, path, _ := strings.Cut(key, "/")
	if dir != homeDir {
		var name string
		name, path, _ = strings.Cut(path, "/")
		dir += "/" + name
	}
	dir = filepath.Join(m.sessionDir, dir)
	if !hostfs.Within(dir, m.sessionDir) {
		return
	}
	if root, err := m.root(dir); err == nil {
		removeIfEmpty(root, path)
	}
}
