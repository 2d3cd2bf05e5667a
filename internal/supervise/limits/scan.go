package limits

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// A writableArea is the part of the host's file tree that a command can write to.
type writableArea struct {
	// roots are the writable paths and the sessionDirs.
	roots []string
	// sessionDirs are the directories on the host that hold the command's private directories.
	sessionDirs []string
	// reserved are cordon's own directories. They may lie beneath a root, but the command cannot write to them.
	reserved []string
	// began is the start of the run, by the clock that stamps files.
	began time.Time
}

func newWritableArea(view *policy.View) (*writableArea, error) {
	now, err := fileClock()
	if err != nil {
		return nil, err
	}
	area := &writableArea{reserved: view.Reserved, began: now}
	for _, rule := range view.Rules {
		// With mounts, the path of a private directory means something else on the host.
		isPrivateOnHost := rule.Access == policy.Private && !view.HasMounts
		if rule.Access == policy.Writable || isPrivateOnHost {
			area.roots = append(area.roots, rule.Path)
		}
	}
	return area, nil
}

func (a *writableArea) addSessionDir(dir string) {
	if !slices.Contains(a.roots, dir) {
		a.roots = append(a.roots, dir)
	}
	a.sessionDirs = append(a.sessionDirs, dir)
}

// skips reports whether a walk leaves out a directory beneath its root: either it is a root too and has a walk of
// its own, or the command cannot write to it.
func (a *writableArea) skips(dir string) bool {
	return slices.Contains(a.roots, dir) || slices.Contains(a.reserved, dir) || a.isOverlayWorkDir(dir)
}

// isOverlayWorkDir recognises SESSION/layers/NAME/work, in which overlayfs keeps a directory that nobody may read.
func (a *writableArea) isOverlayWorkDir(dir string) bool {
	if filepath.Base(dir) != "work" {
		return false
	}
	layers := filepath.Dir(filepath.Dir(dir))
	return filepath.Base(layers) == "layers" && slices.Contains(a.sessionDirs, filepath.Dir(layers))
}

func (a *writableArea) isDuringRun(stamp time.Time) bool { return !stamp.Before(a.began) }

type fileID struct{ device, inode uint64 }

// A fileInfo holds what a scan needs of a file's status.
type fileInfo struct {
	fileID
	// kind is the S_IFMT part of the mode.
	kind         uint16
	links, owner int
	// blocks is the space that the file takes up, in units of 512 bytes.
	blocks int64
	// changed is the ctime, which unlike the mtime no command can set. born is zero if the file system has no birth
	// times.
	changed, born time.Time
}

// A scan adds up the space of the files that have changed since the run began. The command controls the directories
// that it walks, so it follows no symlink and limits its depth.
type scan struct {
	area *writableArea
	// created has, by device, the space of the files that were created during the run.
	created map[uint64]int64
	// modified has the whole space of each older file that has changed.
	modified map[fileID]int64
	// counted holds those of the created files that the scan could meet again, by a hard link or a file descriptor.
	counted map[fileID]bool
	// isIncomplete is set if the command may have hidden files from the scan.
	isIncomplete bool
}

func newScan(area *writableArea) *scan {
	return &scan{area: area, created: map[uint64]int64{}, modified: map[fileID]int64{}, counted: map[fileID]bool{}}
}

func (s *scan) totalCreated() int64 {
	var total int64
	for _, size := range s.created {
		total += size
	}
	return total
}

// add counts one file, if it has changed during the run.
func (s *scan) add(file fileInfo) {
	if !s.area.isDuringRun(file.changed) || s.counted[file.fileID] {
		return
	}
	size := max(file.blocks, 1) * 512 // An empty file counts as one block, or their number would have no limit.
	if !s.area.isDuringRun(file.born) {
		s.modified[file.fileID] = size
		return
	}
	s.created[file.device] += size
	if file.links != 1 {
		s.counted[file.fileID] = true
	}
}

// walk counts a root and everything beneath it. It stops early when ctx is done.
func (s *scan) walk(ctx context.Context, root string) { s.visit(ctx, unix.AT_FDCWD, root, root, 0) }

// visit counts the entry name of the directory parent, and everything beneath it. path is the entry's whole path.
func (s *scan) visit(ctx context.Context, parent int, name, path string, depth int) {
	file, err := statAt(parent, name, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		s.noteError(err)
		return
	}
	if file.kind != unix.S_IFDIR {
		s.add(file)
		return
	}
	if depth > 0 && s.area.skips(path) {
		return
	}
	s.add(file)

	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrPermission) && !s.couldHideFiles(parent, name, file) {
		return
	}
	if err != nil {
		s.noteError(err)
		return
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()

	const maxDepth, namesPerRead = 128, 1024
	if depth == maxDepth {
		s.isIncomplete = true
		return
	}
	for ctx.Err() == nil {
		names, err := dir.Readdirnames(namesPerRead)
		for _, entry := range names {
			s.visit(ctx, fd, entry, path+"/"+entry, depth+1)
		}
		if err != nil {
			s.noteError(err)
			return
		}
	}
}

// couldHideFiles reports whether the command could have put files into a directory that the scan may not list.
// It can take the permissions only from a directory of the user's, and that changes the ctime. It can also fill one
// that was unreadable before the run, as long as that may still be entered.
func (s *scan) couldHideFiles(parent int, name string, dir fileInfo) bool {
	if dir.owner != os.Geteuid() {
		return false
	}
	return s.area.isDuringRun(dir.changed) || unix.Faccessat(parent, name, unix.X_OK, 0) == nil
}

// noteError marks the scan as incomplete, unless err only says that a directory is at its end or a file is gone.
func (s *scan) noteError(err error) {
	if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
		s.isIncomplete = true
	}
}
