package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
)

// A stand-in is what cordon makes in a private folder: a mount point, a folder on
// the way to one, or a symlink. Commands write there too, so each is checked at
// every start. Those that no run needs any more are removed, or a path that was
// once granted would stay as an empty one. The list has a line for each: the
// format's version, and the quoted path from the session's folder.
const standInsFile = "stand-ins"

type standIns struct {
	list, session string
	locks         locks
	// roots keep a command's symlinks from leading out of its folders.
	roots map[string]*os.Root
	// needed says of each path whether this run has made it.
	needed map[string]bool
}

// MakeMountPoint sees to it that path, in a result of FolderFor, is a folder or a file.
func (s *Session) MakeMountPoint(folder, path string, isDir bool) error {
	if isDir {
		return s.standIns.need(folder, path, fs.ModeDir, "")
	}
	return s.standIns.need(folder, path, 0, "")
}

// MakeLink sees to it that path, in a result of FolderFor, is a symlink to target.
func (s *Session) MakeLink(folder, path, target string) error {
	return s.standIns.need(folder, path, fs.ModeSymlink, target)
}

func (s *standIns) root(folder string) (root *os.Root, err error) {
	if s.roots == nil {
		s.roots, s.needed = map[string]*os.Root{}, map[string]bool{}
	}
	if root = s.roots[folder]; root == nil {
		if root, err = os.OpenRoot(folder); err == nil {
			s.roots[folder] = root
		}
	}
	return root, err
}

func (s *standIns) need(folder, path string, kind fs.FileMode, target string) error {
	key := strings.TrimPrefix(folder, s.session+"/") + "/" + path
	if _, known := s.needed[key]; known || path == "." {
		return nil
	}
	root, err := s.root(folder)
	if err == nil {
		err = s.need(folder, filepath.Dir(path), fs.ModeDir, "")
	}
	if err == nil {
		s.needed[key], err = ensure(root, path, kind, target)
	}
	if err == nil {
		err = s.locks.hold(lockFor(key))
	}
	return err
}

func lockFor(key string) int64 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(key)) // it cannot fail
	return reliesOn + int64(hash.Sum32())
}

// ensure moves aside whatever else is in the way. It reports whether path is new.
func ensure(root *os.Root, path string, kind fs.FileMode, target string) (made bool, err error) {
	info, err := root.Lstat(path)
	if err == nil {
		fits := info.Mode().Type() == kind
		if fits && kind == fs.ModeSymlink {
			have, _ := root.Readlink(path)
			fits = have == target
		}
		switch {
		case fits && kind == fs.ModeDir && info.Mode()&0o700 != 0o700:
			return false, root.Chmod(path, info.Mode().Perm()|0o700)
		case fits:
			return false, nil
		case !removeIfEmpty(root, path):
			err = root.Rename(path, path+".displaced-"+strings.ToLower(rand.Text()[:6]))
		}
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
	case kind == fs.ModeDir:
		err = root.Mkdir(path, 0o700)
	case kind == fs.ModeSymlink:
		err = root.Symlink(target, path)
	default:
		var file *os.File
		if file, err = root.OpenFile(path, os.O_CREATE|os.O_EXCL, 0); err == nil {
			err = file.Close()
		}
	}
	return true, err
}

func removeIfEmpty(root *os.Root, path string) bool {
	info, err := root.Lstat(path)
	return err == nil && (!info.Mode().IsRegular() || info.Size() == 0) && root.Remove(path) == nil
}

// tidy removes the stand-ins that no run relies on, and lists the rest.
func (s *standIns) tidy() error {
	text, err := hostfs.Read(s.list, 64<<20)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listed := map[string]bool{}
	for line := range strings.Lines(text) {
		// A line that a crash has torn costs an empty file at most.
		if key, err := strconv.Unquote(strings.TrimSpace(strings.TrimPrefix(line, formatVersion+" "))); err == nil {
			listed[key] = true
		}
	}
	changed := false
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(listed))) {
		if _, needed := s.needed[key]; !needed && !s.locks.heldByOther(lockFor(key)) {
			s.remove(key)
			delete(listed, key)
			changed = true
		}
	}
	for key, made := range s.needed {
		if made && !listed[key] {
			listed[key], changed = true, true
		}
	}
	if !changed {
		return nil
	}
	var lines []byte
	for key := range listed {
		lines = fmt.Appendf(lines, "%s %q\n", formatVersion, key)
	}
	return hostfs.Replace(s.list, lines)
}

// remove leaves what a command has filled, or put out of reach, to that command.
func (s *standIns) remove(key string) {
	folder, path, _ := strings.Cut(key, "/")
	if folder != homeFolder {
		var name string
		name, path, _ = strings.Cut(path, "/")
		folder += "/" + name
	}
	if folder = filepath.Join(s.session, folder); hostfs.Within(folder, s.session) {
		if root, err := s.root(folder); err == nil {
			removeIfEmpty(root, path)
		}
	}
}

func (s *standIns) close() {
	for _, root := range s.roots {
		_ = root.Close()
	}
}
