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

// Every socket that could lead out is made here, and a copy is held until it
// listens or is connected. That needs no pidfd_getfd, which Docker refuses.

const maxHeld = 1024

type heldSocket struct {
	fd, family, kind int
	inode            uint64
	// path is where a Unix socket was about to be bound, at the time since.
	path  string
	since time.Time
}

// heldSockets has the oldest first. The command may have closed any of them.
type heldSockets []*heldSocket

func (all *heldSockets) release(fits func(*heldSocket) bool) {
	*all = slices.DeleteFunc(*all, func(s *heldSocket) bool {
		if !fits(s) {
			return false
		}
		_ = unix.Close(s.fd)
		return true
	})
}

func (r *request) release(s *heldSocket) {
	r.sockets.release(func(other *heldSocket) bool { return other == s })
}

func (r *request) socket() {
	const flags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	s := &heldSocket{family: r.number(0), kind: r.number(1) &^ flags}
	if s.family == unix.AF_NETLINK {
		r.Allow()
		return
	}
	var err error
	if s.fd, err = unix.Socket(s.family, r.number(1)|unix.SOCK_CLOEXEC, r.number(2)); err != nil {
		r.finish(err)
		return
	}
	r.sockets = append(r.sockets, s)
	if err = s.tame(); err != nil {
		r.finish(err)
	}
	if err != nil || !r.hand(s.fd, r.number(1)&unix.SOCK_CLOEXEC != 0) {
		r.release(s)
	} else if len(r.sockets) > maxHeld {
		r.release(r.sockets[0])
	}
}

// tame makes changes that no process without a capability can undo.
func (s *heldSocket) tame() error {
	var stat unix.Stat_t
	err := unix.Fstat(s.fd, &stat)
	if s.inode = stat.Ino; err != nil || s.family == unix.AF_UNIX {
		return err
	}
	// Then no other machine can reach it, whatever it is bound to, or if it listens unbound.
	if err := unix.BindToDevice(s.fd, "lo"); err != nil || s.kind != unix.SOCK_DGRAM {
		return err
	}
	// Each datagram can name an address. So none is sent, and the socket serves only to ask about interfaces.
	if err := unix.Shutdown(s.fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) {
		return err
	}
	// Once bound, it cannot come to share a port with a service of the host's.
	anywhere := netip.IPv6Unspecified()
	if s.family == unix.AF_INET {
		anywhere = netip.IPv4Unspecified()
	}
	return unix.Bind(s.fd, s.spell(netip.AddrPortFrom(anywhere, 0)))
}

// held returns the copy of the socket that is the call's first argument. If there
// is none, the error is what connect would most likely have said.
func (r *request) held() (*heldSocket, error) {
	var stat unix.Stat_t
	if err := unix.Stat(r.proc("fd/"+strconv.Itoa(r.number(0))), &stat); err != nil || !r.Waiting() {
		return nil, unix.EBADF
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return nil, unix.ENOTSOCK
	}
	if i := slices.IndexFunc(r.sockets, func(s *heldSocket) bool { return s.inode == stat.Ino }); i >= 0 {
		return r.sockets[i], nil
	}
	return nil, unix.EISCONN
}

// address reads the call's second and third arguments.
func (r *request) address() sockaddr.Address {
	return sockaddr.Parse(r.Memory(r.Args[1], int(min(uint32(r.Args[2]), unix.SizeofSockaddrUnix))))
}

// spell writes an IP address for this socket.
func (s *heldSocket) spell(to netip.AddrPort) unix.Sockaddr {
	if s.family == unix.AF_INET && to.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	return &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
}
