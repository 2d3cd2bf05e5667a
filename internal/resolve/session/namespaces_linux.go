package session

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/store"
)

// Namespaces are file descriptors of the namespaces that a session's overlapping runs share.
// Net is -1 if none of the other runs has this run's network rules.
type Namespaces struct{ User, Mount, Net int }

var errOutOfReach = errors.New("it runs under another group, in a container or on another machine")

// Join returns the namespaces of another run of the session, or nil if none is running.
// They stay open, and this run offers them in its turn, until it leaves the session.
//
// It opens them through the other supervisor's /proc/PID/fd. Asking that supervisor to send them would not do,
// since one that was stopped with Ctrl-Z could not answer.
func (s *Session) Join() (*Namespaces, error) {
	const attempts, pause = 40, 5 * time.Millisecond
	if s.mutexErr != nil {
		return nil, s.mutexErr
	}
	for attempt := 1; ; attempt++ {
		if !isOffered(s.file, mountOffers) {
			return nil, nil
		}
		shared, err := s.openNamespaces()
		if err == nil || errors.Is(err, errOutOfReach) || attempt == attempts {
			return shared, err
		}
		// A supervisor that is being killed keeps its locks a moment longer than its /proc/PID/fd.
		time.Sleep(pause)
	}
}

// openNamespaces opens the namespaces that other runs offer, and offers them itself.
func (s *Session) openNamespaces() (*Namespaces, error) {
	mount, err := openOffered(s.file, mountOffers)
	if err != nil {
		return nil, err
	}
	user, err := unix.IoctlRetInt(mount, unix.NS_GET_USERNS)
	if err != nil {
		_ = unix.Close(mount)
		return nil, os.NewSyscallError("ioctl", err)
	}
	net := -1
	if isOffered(s.loopback, netOffers) {
		net, err = openOffered(s.loopback, netOffers)
		if err != nil {
			_ = unix.Close(mount)
			_ = unix.Close(user)
			return nil, err
		}
	}
	s.namespaceFDs = append(s.namespaceFDs, user)
	return &Namespaces{User: user, Mount: mount, Net: net}, s.Offer(mount, net)
}

// openOffered opens the namespace that another run offers in mountOffers or netOffers.
func openOffered(file store.LockFile, offers int64) (int, error) {
	offer, found := file.FindHolder(offers, offerRange)
	if !found {
		return -1, unix.ESRCH
	}
	if offer.PID <= 0 {
		return -1, errOutOfReach
	}
	procDir := "/proc/" + strconv.Itoa(offer.PID)
	path := fmt.Sprintf("%s/fd/%d", procDir, offer.Offset-offers)
	// If the pid is from another machine or another /proc, the path may name any file, which must not be opened.
	var fileSystem unix.Statfs_t
	if unix.Statfs(path, &fileSystem) == nil && fileSystem.Type != unix.NSFS_MAGIC {
		return -1, errOutOfReach
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("cannot open %s: %w", path, err)
	}
	err = checkSameGroup(procDir)
	// If the offer still stands, the pid has not been reused, and the calls above were about the right process.
	if again, found := file.FindHolder(offers, offerRange); !found || again != offer {
		err = unix.ESRCH
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// checkSameGroup fails unless a process has the same gid as this one. Its user namespace maps no other gid.
func checkSameGroup(procDir string) error {
	var stat unix.Stat_t
	if err := unix.Stat(procDir, &stat); err != nil {
		return err
	}
	if int(stat.Gid) != os.Getegid() {
		return errOutOfReach
	}
	return nil
}

// Offer lets later runs join a mount and a network namespace. Either file descriptor may be -1.
// The session closes them in [Session.Leave], even if Offer fails.
func (s *Session) Offer(mount, net int) error {
	var netErr, mountErr error
	if net >= 0 {
		s.namespaceFDs = append(s.namespaceFDs, net)
		netErr = s.loopback.Share(netOffers + int64(net))
	}
	if mount >= 0 {
		s.namespaceFDs = append(s.namespaceFDs, mount)
		mountErr = s.file.Share(mountOffers + int64(mount))
	}
	return errors.Join(netErr, mountErr)
}
