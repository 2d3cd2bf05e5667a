package egress

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// A stream is a connection of which one direction can end before the other.
type stream interface {
	net.Conn
	CloseWrite() error
}

// An outerConn is a connection to the world outside the sandbox. Its stream is tcp itself, or TLS on top of tcp.
type outerConn struct {
	stream
	tcp *net.TCPConn
}

// reset closes a connection with a TCP reset, so that the peer sees a failure and not an empty reply.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

// portOf returns the port of a TCP socket's address.
func portOf(addr net.Addr) uint16 {
	tcp, _ := addr.(*net.TCPAddr)
	return tcp.AddrPort().Port()
}

// isReadable reports whether a read, or on a listener an accept, would return without waiting.
func isReadable(socket syscall.Conn) bool {
	return askSocket(socket, func(fd int) bool {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0 || err != nil
	})
}

// isConnected reports whether the socket still has a peer, which it loses by a reset or a keep-alive's timeout.
func isConnected(conn *net.TCPConn) bool {
	return askSocket(conn, func(fd int) bool {
		_, err := unix.Getpeername(fd)
		return err == nil
	})
}

// askSocket calls question with a socket's file descriptor. For a closed socket it returns false.
func askSocket(socket syscall.Conn, question func(fd int) bool) (answer bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { answer = question(int(fd)) })
	}
	return answer
}
