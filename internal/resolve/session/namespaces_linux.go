package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Namespaces are descriptors of what a session's overlapping runs share.
// Net is -1 if none of them has this run's network rules.
type Namespaces struct{ User, Mount, Net int }

var errForeign = errors.New("it runs under another group, in a container or on another machine")

// Join returns the namespaces of a run that is going on, or nil if there is none.
// They stay open, and on offer, until the session is closed.
//
// It takes them from that run's supervisor through /proc, without asking: a
// supervisor that was stopped with Ctrl-Z could not answer.
func (s *Session) Join() (*Namespaces, error) {
	const tries, pause = 40, 5 * time.Millisecond
	if s.stuck != nil {
		return nil, s.stuck
	}
	for try := 1; ; try++ {
		if _, found := s.locks.holder(offersMount, offersMount); !found {
			return nil, nil
		}
		shared, err := s.borrowAll()
		if err == nil || errors.Is(err, errForeign) || try == tries {
			return shared, err
		}
		// A supervisor that is being killed keeps its locks a moment longer than its files.
		time.Sleep(pause)
	}
}

func (s *Session) borrowAll() (*Namespaces, error) {
	mount, mountErr := s.locks.borrow(offersMount)
	user, userErr := unix.IoctlRetInt(mount, unix.NS_GET_USERNS)
	net, netErr := -1, error(nil)
	if _, found := s.loopback.holder(offersNet, offersMount); found {
		net, netErr = s.loopback.borrow(offersNet)
	}
	if err := cmp.Or(mountErr, netErr, os.NewSyscallError("ioctl", userErr)); err != nil {
		_, _, _ = unix.Close(mount), unix.Close(net), unix.Close(user) // some are -1
		return nil, err
	}
	s.held = append(s.held, user)
	return &Namespaces{user, mount, net}, s.Offer(mount, net)
}

// borrow opens the descriptor that some run offers under base.
func (l locks) borrow(base int64) (int, error) {
	offer, found := l.holder(base, offersMount)
	if !found {
		return -1, unix.ESRCH
	}
	process := "/proc/" + strconv.Itoa(int(offer.Pid))
	if offer.Pid <= 0 {
		return -1, errForeign
	}
	path := fmt.Sprintf("%s/fd/%d", process, offer.Start-base)
	var system unix.Statfs_t
	if unix.Statfs(path, &system) == nil && system.Type != unix.NSFS_MAGIC {
		return -1, errForeign
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("cannot open %s: %w", path, err)
	}
	// The user namespace knows one group only.
	var owner unix.Stat_t
	if err = unix.Stat(process, &owner); err == nil && int(owner.Gid) != os.Getegid() {
		err = errForeign
	}
	// While the offer stands, the pid has not passed to another process.
	if again, _ := l.holder(base, offersMount); again != offer {
		err = unix.ESRCH
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// Offer takes descriptors over, and lets later runs find them. Either may be -1.
func (s *Session) Offer(mount, net int) (err error) {
	if net >= 0 {
		s.held, err = append(s.held, net), s.loopback.hold(offersNet+int64(net))
	}
	if mount >= 0 {
		s.held, err = append(s.held, mount), errors.Join(err, s.locks.hold(offersMount+int64(mount)))
	}
	return err
}
