// Package session keeps what a project's commands share: their private folders,
// the written layer of their caches and, while they overlap, their namespaces.
//
// There is no daemon. Runs coordinate through locks on one file, which the kernel
// drops when a run dies. docs/stored-files.md describes the layout.
package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

const formatVersion = "1"

// A Session is one run's hold on its session. From [Open] until [Session.Ready]
// no other run can join or leave.
type Session struct {
	Layout
	locks locks
	// loopback is where the runs with this one's network rules offer theirs. For a closed network it is locks.
	loopback locks
	// stuck is why the run has had to do without the door, or nil. It then uses the session's folders,
	// but leaves alone what only one run at a time may touch: the namespaces, the layers and the stand-ins of others.
	stuck error

	standIns standIns
	// held are the descriptors of namespaces, kept open for later runs.
	held   []int
	layers []string
	// shortName is the symlink that $TMPDIR names in a tier without mounts, or "".
	shortName string
}

func about(project, name string) string {
	return formatVersion + " " + strconv.Quote(name) + " " + strconv.Quote(project) + "\n"
}

// Open opens the session that spec names, making it if need be.
func Open(spec *policy.Spec) (*Session, error) {
	layout, err := LayoutOf(spec)
	if err != nil {
		return nil, err
	}
	s := &Session{Layout: layout}
	if s.locks, s.stuck, err = enter(s.dir, true); err != nil {
		return nil, err
	}
	if err = s.identify(); err == nil {
		err = s.noticeReboot()
	}
	if err == nil {
		err = s.locks.hold(inUse)
	}
	if s.loopback = s.locks; err == nil && s.loopbackFile() != "" {
		s.loopback.fd, err = unix.Open(s.loopbackFile(), unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_CREAT, 0o600)
	}
	if err != nil {
		s.locks.close()
		return nil, err
	}
	s.standIns = standIns{list: s.dir + "/" + standInsFile, session: s.dir, locks: s.locks}
	return s, nil
}

// identify writes whose the session is, or checks it.
func (s *Session) identify() error {
	want := about(s.spec.Session.Project, s.spec.Session.Name)
	have := make([]byte, len(want)+1)
	n, err := unix.Pread(s.locks.fd, have, 0)
	switch {
	case err == nil && n == 0:
		_, err = unix.Pwrite(s.locks.fd, []byte(want), 0)
	case err == nil && string(have[:n]) != want:
		return fmt.Errorf("%s is damaged, or from a later release", s.dir)
	}
	return errors.Join(err, s.touch())
}

// touch records the time of the last use.
func (s *Session) touch() error { return unix.Futimes(s.locks.fd, nil) }

// noticeReboot throws away what did not outlast the last boot.
func (s *Session) noticeReboot() error {
	if unix.Access(s.boot, unix.F_OK) == nil {
		return nil
	}
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		path := s.dir + "/" + entry.Name()
		stale := strings.HasPrefix(entry.Name(), bootPrefix) || entry.Name() == layersFolder && !s.layersSettled()
		// Whoever uses it now does so from another machine.
		if stale && err == nil && !s.locks.heldByOther(inUse) {
			_, err = discard(s.spec.StateDir, path)
		}
	}
	return errors.Join(err, os.MkdirAll(s.boot, 0o700))
}

// MakeFolder sees to it that a result of FolderFor exists, with this mode.
func (s *Session) MakeFolder(folder string, mode uint32) error {
	var stat unix.Stat_t
	err := unix.Lstat(folder, &stat)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(folder, 0o700)
	}
	// A command can change the mode, but not replace the folder.
	if err == nil && uint32(stat.Mode)&0o7777 != mode { //nolint:unconvert,nolintlint // narrower on other systems
		err = os.NewSyscallError("chmod", unix.Chmod(folder, mode))
	}
	return err
}

// Ready ends the set-up, and lets other runs join or leave.
func (s *Session) Ready() error {
	if s.stuck != nil {
		return nil
	}
	return errors.Join(s.standIns.tidy(), s.locks.door().Release())
}

// Leave lets go of the namespaces, once the run's command and its children are gone.
// No other run can join or leave from then until [Session.Close].
func (s *Session) Leave() {
	// Should any of this fail, the session is as after a kill, which it survives.
	if s.stuck == nil {
		s.stuck = s.locks.door().Take()
	}
	for _, fd := range s.held {
		_ = unix.Close(fd)
	}
	if s.stuck == nil && !s.locks.heldByOther(inUse) {
		s.settleLayers()
	}
	if s.loopback != s.locks {
		if _, inUse := s.loopback.holder(offersNet, offersMount); !inUse && s.stuck == nil {
			_ = os.Remove(s.loopbackFile())
		}
		s.loopback.close()
	}
	_ = s.touch()
	s.standIns.close()
}

// Close ends the hold. It comes once pid 1 is gone too, and with it the run's copies of the overlays.
func (s *Session) Close() { s.locks.close() }
