package notify

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/sockaddr"
)

// CanSteer reports whether the system lets this process take a copy of another's socket.
func CanSteer() bool {
	copied, err := copyDescriptor(unix.Getpid(), -1)
	_ = unix.Close(copied)
	return errors.Is(err, unix.EBADF)
}

func copyDescriptor(pid, fd int) (int, error) {
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(handle)
	return unix.PidfdGetfd(handle, fd, 0)
}

// steer makes the waiting connect to another address, on the command's own socket.
// It returns that socket's port. If that is 0, the call is left to the kernel.
func (p *process) steer(via netip.AddrPort) uint16 {
	fd := int(int32(p.Args[0]))
	socket, err := copyDescriptor(p.Thread, fd)
	if err != nil {
		socket, err = copyDescriptor(p.leader(), fd)
	}
	if err != nil {
		return 0
	}
	defer unix.Close(socket)
	family, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if protocol, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL); protocol != unix.IPPROTO_TCP || !p.Waiting() {
		return 0
	}
	var to unix.Sockaddr
	switch family {
	case unix.AF_INET:
		to = &unix.SockaddrInet4{Addr: via.Addr().As4(), Port: int(via.Port())}
	case unix.AF_INET6:
		_ = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // or connect fails
		to = &unix.SockaddrInet6{Addr: via.Addr().As16(), Port: int(via.Port())}
	default:
		return 0
	}

	// On loopback this is done at once, unless the command has set its socket up to stall.
	stop := make(chan struct{})
	giveUp := time.AfterFunc(time.Second, func() {
		_ = unix.Shutdown(socket, unix.SHUT_RDWR)
		close(stop)
	})
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(socket, to)
	}
	if !giveUp.Stop() {
		<-stop // before the descriptor is closed
	}
	errno, _ := errors.AsType[unix.Errno](err)
	if errno == unix.ENETUNREACH { // a socket that is bound to an IPv6 address
		return 0
	}
	p.Skip(errno)
	return sockaddr.Local(socket).Port()
}
