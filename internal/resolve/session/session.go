// Package session keeps what the commands of one project share: their private directories (the home and /tmp), the
// overlay layers that hold what they add to caches and, while their runs overlap, their namespaces.
//
// There is no daemon. Runs coordinate through locks on the session file, which the kernel drops when a run dies.
// Start with [Open], which describes a run's use of its session. layout.go and docs/stored-files.md say where each
// file is, and locks.go what each lock means.
package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// A Session is one run's handle on its session.
type Session struct {
	Layout
	// file is the open session file.
	file store.LockFile
	// loopback is the file on which the runs with this run's network rules offer their network namespace.
	// For a run without network rules it is the session file.
	loopback store.LockFile
	// mutexErr says why the run could not take the session's mutex, or is nil. Without the mutex a run still uses
	// the private directories, but leaves alone what only one run at a time may touch: the namespaces, the layers,
	// and the mount points of other runs.
	mutexErr error

	mountPoints mountPoints
	// namespaceFDs keep the namespaces open for later runs to join.
	namespaceFDs []int
	// layers are the directories of the layers that this run mounts.
	layers []string
	// shortName is the symlink that $TMPDIR names in a tier without mounts, or "".
	shortName string
}

// Open opens the session that spec names, and creates it if need be.
//
// A run calls Open, sets up its sandbox, and calls [Session.Ready]. Once its command has ended, it calls
// [Session.Leave] and [Session.Close]. Between Open and Ready, and between Leave and Close, it holds the session's
// mutex, so that no other run can join or leave.
func Open(spec *policy.Spec) (*Session, error) {
	layout, err := LayoutOf(spec)
	if err != nil {
		return nil, err
	}
	s := &Session{Layout: layout}
	s.file, s.mutexErr, err = lockOrCreate(s.dir)
	if err != nil {
		return nil, err
	}
	if err := s.enter(); err != nil {
		s.file.Close()
		return nil, err
	}
	s.mountPoints = newMountPoints(s.dir, s.file)
	return s, nil
}

// enter makes the session ready for this run, and marks it as in use.
func (s *Session) enter() error {
	if err := s.writeOrCheckIdentity(); err != nil {
		return err
	}
	if err := s.touch(); err != nil {
		return err
	}
	if err := s.cleanUpAfterReboot(); err != nil {
		return err
	}
	if err := s.file.Share(inUseByte); err != nil {
		return err
	}
	return s.openLoopbackFile()
}

// writeOrCheckIdentity writes the session's name and project into a new session file, or checks those of an old one.
// It uses the open file, because closing another file descriptor of it would drop the locks.
func (s *Session) writeOrCheckIdentity() error {
	want := store.Line(s.spec.Session.Name, s.spec.Session.Project)
	have := make([]byte, len(want)+1)
	n, err := unix.Pread(s.file.FD, have, 0)
	if err != nil {
		return err
	}
	if n == 0 {
		_, err = unix.Pwrite(s.file.FD, []byte(want), 0)
		return err
	}
	if string(have[:n]) != want {
		return fmt.Errorf("%s is damaged, or from a later release", s.dir)
	}
	return nil
}

// touch records the present as the session's last use, which is the modification time of the session file.
func (s *Session) touch() error { return unix.Futimes(s.file.FD, nil) }

// cleanUpAfterReboot does nothing unless this is the session's first run since the machine started.
// That shows in the lack of a directory for this boot, which it creates.
func (s *Session) cleanUpAfterReboot() error {
	if unix.Access(s.bootDir, unix.F_OK) == nil {
		return nil
	}
	trashErr := s.trashEarlierBoots()
	return errors.Join(trashErr, os.MkdirAll(s.bootDir, 0o700))
}

// trashEarlierBoots moves to the trash the directories of earlier boots, and layers that a crash may have damaged.
func (s *Session) trashEarlierBoots() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		isOfEarlierBoot := strings.HasPrefix(entry.Name(), bootPrefix)
		mayBeDamaged := entry.Name() == layersDir && !s.areLayersClean()
		if !isOfEarlierBoot && !mayBeDamaged {
			continue
		}
		if s.file.IsHeldByOther(inUseByte) {
			break // That run is on another machine which shares the state directory, and still needs them.
		}
		if _, err := store.MoveToTrash(s.spec.StateDir, s.dir+"/"+entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) openLoopbackFile() (err error) {
	s.loopback = s.file
	if path := s.loopbackFile(); path != "" {
		s.loopback, err = store.OpenLockFile(path)
	}
	return err
}

// MakeFolder creates a directory that [Layout.FolderFor] has named, if need be, and gives it this mode.
func (s *Session) MakeFolder(dir string, mode uint32) error {
	var stat unix.Stat_t
	err := unix.Lstat(dir, &stat)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	if uint32(stat.Mode)&0o7777 == mode { //nolint:unconvert,nolintlint // Mode is narrower on macOS.
		return nil
	}
	// A command can change the directory's mode, but cannot replace it, so this follows no symlink of the command's.
	return os.NewSyscallError("chmod", unix.Chmod(dir, mode))
}

// Ready ends the set-up. It removes the mount points that no run needs any more, and lets other runs join or leave.
func (s *Session) Ready() error {
	if s.mutexErr != nil {
		return nil
	}
	listErr := s.mountPoints.updateList()
	return errors.Join(listErr, s.file.Unlock())
}

// Leave closes the namespaces. Call it once the command and its children have ended.
//
// It reports no error: if anything fails, the session is left as it would be by a killed run, which it survives.
func (s *Session) Leave() {
	if s.mutexErr == nil {
		s.mutexErr = s.file.Lock()
	}
	hasMutex := s.mutexErr == nil
	for _, fd := range s.namespaceFDs {
		_ = unix.Close(fd)
	}
	if hasMutex && !s.file.IsHeldByOther(inUseByte) {
		s.markLayersClean()
	}
	if s.loopback != s.file {
		if hasMutex && !isOffered(s.loopback, netOffers) {
			_ = os.Remove(s.loopbackFile())
		}
		s.loopback.Close()
	}
	_ = s.touch()
	s.mountPoints.close()
}

// Close drops the run's locks. Call it only once the sandbox's pid 1 has ended too: its mount namespace has the
// overlays mounted until then, and the next run must not mount the same layers a second time.
func (s *Session) Close() { s.file.Close() }
