package survey

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// MaxLinkEntries is the limit of [OtherNames], which cannot be told to leave anything out.
const MaxLinkEntries = 10_000_000

// An IncompleteError says that some hard links were not found, and may be in directories that could not be searched.
type IncompleteError struct {
	// Dirs could not be listed, or their paths do not fit in PATH_MAX.
	Dirs []string
}

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("cannot search %s for hard links", e.Dirs[0])
}

// OtherNames returns, for each of files that has any, its other hard links beneath root, sorted. All paths are absolute
// and clean, and a file that does not exist has no links. It enters every directory and uses no cache, but it lists
// nothing unless one of the files has several links.
//
// With an [IncompleteError] it still returns the links that it has found. It can also fail with a [TooLargeError].
func OtherNames(root string, files []string) (map[string][]string, error) {
	return otherNames(root, files, MaxLinkEntries)
}

func otherNames(root string, files []string, limit int) (map[string][]string, error) {
	s := linkSearch{cursor: newCursor(root), wanted: map[uint64][]*linkedFile{}, limit: limit}
	defer s.close()
	for _, path := range files {
		var stat unix.Stat_t
		err := unix.Lstat(path, &stat)
		if err != nil && !hostfs.IsMissing(err) {
			return nil, fmt.Errorf("cannot examine %s: %w", path, err)
		}
		if err == nil && stat.Nlink > 1 && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			file := &linkedFile{path: path, device: deviceOf(&stat), links: int(stat.Nlink)}
			s.wanted[stat.Ino] = append(s.wanted[stat.Ino], file)
		}
	}
	others := map[string][]string{}
	if len(s.wanted) == 0 {
		return others, nil
	}
	if _, err := s.open(); isGone(err) {
		return nil, fmt.Errorf("cannot search %s for hard links: %w", root, err)
	}
	s.visit()
	if s.entries > limit {
		return nil, &TooLargeError{Limit: limit, What: "files", Largest: s.largest}
	}
	var err error
	for _, sameInode := range s.wanted {
		for _, file := range sameInode {
			if len(file.others) > 0 {
				slices.SortFunc(file.others, hostfs.ComparePaths)
				others[file.path] = file.others
			}
			if 1+len(file.others) < file.links && len(s.unsearched) > 0 {
				err = &IncompleteError{Dirs: s.unsearched}
			}
		}
	}
	return others, err
}

type linkedFile struct {
	path   string
	device uint64
	links  int
	others []string
}

type linkSearch struct {
	*cursor
	// wanted has the files by inode number.
	wanted         map[uint64][]*linkedFile
	unsearched     []string
	entries, limit int
	// largest is the directory in the root with the most entries beneath it, or the root itself.
	largest        string
	largestEntries int
}

// visit searches the directory at the cursor and all beneath it, until the limit is passed.
func (s *linkSearch) visit() {
	before := s.entries
	subdirs, err := s.list()
	if err != nil && !isGone(err) {
		s.unsearched = append(s.unsearched, s.dirPath())
	}
	if s.depth() == 0 {
		s.largest, s.largestEntries = s.root, s.entries
	}
	for _, name := range subdirs {
		if s.entries > s.limit {
			break
		}
		if !s.enter(name) {
			s.unsearched = append(s.unsearched, s.pathOf(name))
			continue
		}
		s.visit()
		s.leave()
	}
	if s.depth() == 1 && s.entries-before > s.largestEntries {
		s.largest, s.largestEntries = s.dirPath(), s.entries-before
	}
}

// list notes the links in the directory at the cursor, and returns its subdirectories.
func (s *linkSearch) list() (subdirs []string, err error) {
	var stat unix.Stat_t
	fd, err := s.openAndStat(&stat)
	if err != nil {
		return nil, err
	}
	// Other file systems, FUSE for one, may list made-up inode numbers.
	hasTrueInodes := s.isReliable(deviceOf(&stat))
	var statErr error
	err = s.readEntries(func(e dirent) bool {
		s.entries++
		switch {
		case e.fileType.IsDir():
			subdirs = append(subdirs, strings.Clone(e.name))
		case e.fileType.IsRegular() && (!hasTrueInodes || s.wanted[e.inode] != nil):
			if err := s.examine(fd, e.name); err != nil && !isGone(err) {
				statErr = err
			}
		}
		return s.entries <= s.limit
	})
	if err == nil {
		err = statErr
	}
	return subdirs, err
}

func (s *linkSearch) examine(fd int, name string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	for _, file := range s.wanted[stat.Ino] {
		if path := s.pathOf(name); file.device == deviceOf(&stat) && path != file.path {
			file.others = append(file.others, path)
		}
	}
	return nil
}
