package emulate

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/sockaddr"
)

// Every socket that could lead out of the sandbox is created here, and the emulator holds a copy until the socket
// listens or is connected. So it can make those calls itself without pidfd_getfd, which Docker refuses.

const maxHeldSockets = 1024

// A heldSocket is the emulator's copy of one of the command's sockets.
type heldSocket struct {
	fd int
	// family is an AF_ constant, and kind a SOCK_ constant without flags.
	family, kind int
	inode        uint64
	// bindPath is the path that the command last tried to bind the socket to, and bindTime is when it did.
	bindPath string
	bindTime time.Time
}

// heldSockets has the oldest socket first. The command may have closed any of them, which the emulator does not learn.
type heldSockets []*heldSocket

// releaseIf closes the copies that match, and forgets them.
func (all *heldSockets) releaseIf(matches func(*heldSocket) bool) {
	*all = slices.DeleteFunc(*all, func(s *heldSocket) bool {
		if !matches(s) {
			return false
		}
		_ = unix.Close(s.fd)
		return true
	})
}

func (all *heldSockets) release(s *heldSocket) {
	all.releaseIf(func(other *heldSocket) bool { return other == s })
}

// forget drops a socket from the list, and leaves it open.
func (all *heldSockets) forget(s *heldSocket) {
	*all = slices.DeleteFunc(*all, func(other *heldSocket) bool { return other == s })
}

// hasPort reports whether any of the sockets is bound to a port.
func (all *heldSockets) hasPort(port uint16) bool {
	return slices.ContainsFunc(*all, func(s *heldSocket) bool { return s.port() == port })
}

func (r request) socket() {
	family, kindAndFlags, protocol := r.call.IntOperand(0), r.call.IntOperand(1), r.call.IntOperand(2)
	if family == unix.AF_NETLINK { // The filter passes only NETLINK_ROUTE, which leads nowhere.
		r.call.Allow()
		return
	}
	s, err := newSocket(family, kindAndFlags, protocol)
	if err != nil {
		r.finish(err)
		return
	}
	if err := r.returnDescriptor(s.fd, kindAndFlags&unix.SOCK_CLOEXEC != 0); err != nil {
		_ = unix.Close(s.fd)
		r.finish(err)
		return
	}
	r.sockets = append(r.sockets, s)
	if len(r.sockets) > maxHeldSockets {
		r.sockets.release(r.sockets[0])
	}
}

// newSocket creates a socket that is safe to give to the command.
func newSocket(family, kindAndFlags, protocol int) (*heldSocket, error) {
	fd, err := unix.Socket(family, kindAndFlags|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	kind := kindAndFlags &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)
	s := &heldSocket{fd: fd, family: family, kind: kind, inode: stat.Ino}
	if err := s.restrict(); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return s, nil
}

// restrict confines an IP socket, by changes that no process can undo without a capability.
func (s *heldSocket) restrict() error {
	if s.family == unix.AF_UNIX {
		return nil
	}
	// No other machine can then reach the socket, whatever it is bound to, or if it listens without being bound.
	if err := unix.BindToDevice(s.fd, "lo"); err != nil {
		return err
	}
	if s.kind != unix.SOCK_DGRAM {
		return nil
	}
	// Each datagram can name an address of its own. So the socket is shut for sending, and serves only for questions
	// about interfaces. The kernel shuts it although it reports ENOTCONN.
	if err := unix.Shutdown(s.fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) {
		return err
	}
	// Once it is bound to a free port, it cannot come to share a port with a service of the host's.
	anyAddress := netip.IPv6Unspecified()
	if s.family == unix.AF_INET {
		anyAddress = netip.IPv4Unspecified()
	}
	return unix.Bind(s.fd, s.sockaddrFor(netip.AddrPortFrom(anyAddress, 0)))
}

// heldSocket returns the emulator's copy of the socket that the call is for. If it has none, the error is the one that
// connect would most likely give.
func (r request) heldSocket() (*heldSocket, error) {
	var stat unix.Stat_t
	err := unix.Stat(r.call.DescriptorLink(r.call.Descriptor()), &stat)
	if err != nil || !r.call.Waiting() {
		return nil, unix.EBADF
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return nil, unix.ENOTSOCK
	}
	for _, s := range r.sockets {
		if s.inode == stat.Ino {
			return s, nil
		}
	}
	return nil, unix.EISCONN
}

// sockaddrFor converts an IP address to the form that this socket takes.
func (s *heldSocket) sockaddrFor(to netip.AddrPort) unix.Sockaddr {
	if s.family == unix.AF_INET && to.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	return &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
}

// port returns the port that the socket is bound to, or 0.
func (s *heldSocket) port() uint16 { return sockaddr.Local(s.fd).Port() }

// inodeText returns the socket's inode number as the tables in /proc/net have it.
func (s *heldSocket) inodeText() string { return strconv.FormatUint(s.inode, 10) }
