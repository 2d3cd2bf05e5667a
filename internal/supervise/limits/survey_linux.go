package limits

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// A territory is where on the host a run can write.
type territory struct {
	// roots include the sessions, which are the folders that keep private ones.
	roots, sessions []string
	// reserved are the folders of cordon's that may lie in them.
	reserved []string
	// began is by the clock that stamps files.
	began time.Time
}

func newTerritory(spec *policy.View) (*territory, error) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	t := &territory{reserved: spec.Reserved, began: time.Unix(now.Unix())}
	for _, rule := range spec.Rules {
		if rule.Access == policy.Writable || rule.Access == policy.Private && !spec.HasMounts {
			t.roots = append(t.roots, rule.Path)
		}
	}
	return t, err
}

// addSession takes a session's folder.
func (t *territory) addSession(folder string) {
	if !slices.Contains(t.roots, folder) {
		t.roots = append(t.roots, folder)
	}
	t.sessions = append(t.sessions, folder)
}

// skips reports whether a walk leaves a path out: it has a walk of its own, or no command writes there.
func (t *territory) skips(path string) bool {
	// overlayfs keeps a folder for itself that nobody may read.
	isOverlays := filepath.Base(path) == "work" && slices.ContainsFunc(t.sessions, func(session string) bool {
		return filepath.Dir(filepath.Dir(path)) == session+"/layers"
	})
	return isOverlays || slices.Contains(t.roots, path) || slices.Contains(t.reserved, path)
}

type fileID struct{ device, inode uint64 }

// A survey finds the files that have changed since a run began. Their folders are hostile.
type survey struct {
	*territory
	// made has the space of new files, by device.
	made map[uint64]int64
	// older has the whole space of each file that was there before.
	older map[fileID]int64
	// counted holds the files that could be met twice.
	counted map[fileID]bool
	// blind is set if the command keeps something from view.
	blind bool
}

func (t *territory) newSurvey() *survey {
	return &survey{territory: t, made: map[uint64]int64{}, older: map[fileID]int64{}, counted: map[fileID]bool{}}
}

func examine(dir int, name string, flags int) (stat unix.Statx_t, err error) {
	err = unix.Statx(dir, name, flags|unix.AT_STATX_DONT_SYNC|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat)
	return stat, err
}

func deviceOf(stat *unix.Statx_t) uint64 { return unix.Mkdev(stat.Dev_major, stat.Dev_minor) }

func (s *survey) isDuringRun(stamp unix.StatxTimestamp) bool {
	return !time.Unix(stamp.Sec, int64(stamp.Nsec)).Before(s.began)
}

// count goes by the times that no command can set.
func (s *survey) count(stat *unix.Statx_t) {
	const least = 512 // so that empty files fill up too
	id, size := fileID{deviceOf(stat), stat.Ino}, max(int64(stat.Blocks)*512, least)
	switch {
	case !s.isDuringRun(stat.Ctime) || s.counted[id]:
	case stat.Mask&unix.STATX_BTIME == 0 || !s.isDuringRun(stat.Btime):
		s.older[id] = size
	default:
		if s.made[id.device] += size; stat.Nlink != 1 {
			s.counted[id] = true
		}
	}
}

// walk counts a root and all beneath it, until ctx is done.
func (s *survey) walk(ctx context.Context, root string) { s.visit(ctx, unix.AT_FDCWD, root, root, 0) }

func (s *survey) visit(ctx context.Context, dir int, name, path string, depth int) {
	const deepest, batch = 128, 1024
	stat, err := examine(dir, name, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		s.blind = s.blind || !isGone(err)
		return
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		s.count(&stat)
		return
	}
	if depth > 0 && s.skips(path) {
		return
	}
	s.count(&stat)
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		// A command can have closed only a folder of the user's, and that changes it. But it can fill one that it may still enter.
		isUnused := !s.isDuringRun(stat.Ctime) && unix.Faccessat(dir, name, unix.X_OK, 0) != nil
		closedBefore := errors.Is(err, unix.EACCES) && (int(stat.Uid) != os.Geteuid() || isUnused)
		s.blind = s.blind || !closedBefore && !isGone(err)
		return
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	for s.blind = s.blind || depth == deepest; depth < deepest && ctx.Err() == nil; {
		names, err := folder.Readdirnames(batch)
		for _, name := range names {
			s.visit(ctx, fd, name, path+"/"+name, depth+1)
		}
		if err != nil {
			s.blind = s.blind || !errors.Is(err, io.EOF) && !isGone(err)
			return
		}
	}
}

// countUnlinked counts the files that only a descriptor keeps, on the devices that are wanted.
func (s *survey) countUnlinked(tree census, wanted func(device uint64) bool) {
	for _, p := range tree.processes {
		fds, err := namesIn(p.folder + "/fd")
		s.blind = s.blind || err != nil && p.isAlive()
		for _, fd := range fds {
			stat, err := examine(unix.AT_FDCWD, p.folder+"/fd/"+fd, 0)
			if err == nil && stat.Nlink == 0 && stat.Mode&unix.S_IFMT == unix.S_IFREG && wanted(deviceOf(&stat)) {
				s.count(&stat)
			}
		}
	}
}
