package watch

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/sockaddr"
	"cordon/internal/supervise/notify"
)

// steer connects the socket of a waiting connect to the gateway instead, and answers the call. It returns the port
// that the socket then has, by which the gateway knows the connection. If it cannot steer, it returns 0 and leaves the
// call to the kernel.
func steer(call *notify.Call, gateway netip.AddrPort) uint16 {
	socket, err := call.CopyDescriptor(call.Descriptor())
	if err != nil {
		return 0
	}
	defer unix.Close(socket)
	if !isTCP(socket) || !call.Waiting() {
		return 0
	}

	var to unix.Sockaddr
	family, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN) // A failure gives no family.
	switch family {
	case unix.AF_INET:
		to = &unix.SockaddrInet4{Addr: gateway.Addr().As4(), Port: int(gateway.Port())}
	case unix.AF_INET6:
		// The gateway has an IPv4 address, which an IPv6 socket can reach only without IPV6_V6ONLY.
		_ = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
		to = &unix.SockaddrInet6{Addr: gateway.Addr().As16(), Port: int(gateway.Port())}
	default:
		return 0
	}

	errno := connectOrGiveUp(socket, to)
	if errno == unix.ENETUNREACH { // The socket is bound to an IPv6 address.
		return 0
	}
	call.Skip(errno)
	return sockaddr.Local(socket).Port()
}

func isTCP(socket int) bool {
	protocol, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	return err == nil && protocol == unix.IPPROTO_TCP
}

// connectOrGiveUp connects a socket to an address on loopback. That takes no time, unless the command has set its
// socket up to stall. All other calls wait meanwhile, so after a second the socket is shut down.
func connectOrGiveUp(socket int, to unix.Sockaddr) unix.Errno {
	isShutDown := make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		_ = unix.Shutdown(socket, unix.SHUT_RDWR)
		close(isShutDown)
	})
	err := unix.Connect(socket, to)
	for errors.Is(err, unix.EINTR) {
		err = unix.Connect(socket, to)
	}
	if !timer.Stop() {
		<-isShutDown // The timer must be done with the descriptor before that is closed.
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return errno
}
