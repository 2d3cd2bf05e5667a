package mediate

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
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

// An address is one of the three, or none if the family is another.
type address struct {
	family int
	ip     netip.AddrPort
	path   string
	// abstract begins with its NUL.
	abstract string
}

// address reads the call's second and third arguments.
func (r *request) address() (a address) {
	const portAt, ipv4At, ipv6At, pathAt = 2, 4, 8, 2 // in the kinds of struct sockaddr
	raw := r.Memory(r.Args[1], int(min(uint32(r.Args[2]), unix.SizeofSockaddrUnix)))
	if len(raw) <= pathAt {
		return a
	}
	switch a.family = int(binary.NativeEndian.Uint16(raw)); {
	case a.family == unix.AF_INET && len(raw) >= ipv4At+4:
		a.ip = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[ipv4At:])), binary.BigEndian.Uint16(raw[portAt:]))
	case a.family == unix.AF_INET6 && len(raw) >= ipv6At+16:
		a.ip = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[ipv6At:])).Unmap(), binary.BigEndian.Uint16(raw[portAt:]))
	case a.family == unix.AF_UNIX && raw[pathAt] == 0:
		a.abstract = string(raw[pathAt:])
	case a.family == unix.AF_UNIX:
		a.path = unix.ByteSliceToString(raw[pathAt:])
	}
	return a
}

// own returns the address that a socket is bound to.
func (s *heldSocket) own() (a address) {
	switch own, _ := unix.Getsockname(s.fd); own := own.(type) { // one that cannot be told is none
	case *unix.SockaddrInet4:
		a.ip = netip.AddrPortFrom(netip.AddrFrom4(own.Addr), uint16(own.Port))
	case *unix.SockaddrInet6:
		a.ip = netip.AddrPortFrom(netip.AddrFrom16(own.Addr).Unmap(), uint16(own.Port))
	}
	return a
}

// spell writes an IP address for this socket.
func (s *heldSocket) spell(to netip.AddrPort) unix.Sockaddr {
	if s.family == unix.AF_INET && to.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	return &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
}
