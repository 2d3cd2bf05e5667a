package emulate

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// connect makes a connection on the emulator's copy of the socket, to the address that was read here.
func (r request) connect() {
	address, _ := r.call.SocketAddress() // One that cannot be read counts as AF_UNSPEC.
	if address.Family == unix.AF_UNIX && r.run.KernelClosesUnixSockets {
		// If another thread swaps in a TCP socket and an IP address, Landlock refuses that too.
		r.reportUnixConnection(address)
		r.call.Allow()
		return
	}
	s, err := r.heldSocket()
	switch {
	case err != nil:
		r.finish(err)
	case address.Family == unix.AF_UNSPEC:
		r.call.Skip(0) // This would only undo a connection.
	case s.family == unix.AF_UNIX && address.Abstract != "":
		r.connectAbstract(s, address.Abstract)
	case s.family == unix.AF_UNIX && address.Path != "":
		r.connectPath(s, address.Path)
	case s.family == unix.AF_UNIX || !address.IP.IsValid():
		r.call.Skip(unix.EAFNOSUPPORT)
	case s.kind == unix.SOCK_DGRAM:
		r.connectUDP(s, address.IP)
	default:
		r.connectTCP(s, address.IP)
	}
}

// dial connects a socket and answers the call. It returns the port that the socket then has. Unless done is nil, it is
// called once the address is no longer needed.
//
// Other calls must not wait for this one. So if the caller would block, a goroutine goes on trying and answers later.
func (r request) dial(s *heldSocket, to unix.Sockaddr, done func()) (localPort uint16) {
	if done == nil {
		done = func() {}
	}
	isBlocking, err := connectWithoutWaiting(s.fd, to)
	localPort = s.port()
	if !isBlocking || !isPending(err) {
		done()
		r.finish(err)
		if err == nil || errors.Is(err, unix.EINPROGRESS) {
			r.sockets.release(s)
		}
		return localPort
	}

	// From here on the socket belongs to the goroutine.
	r.sockets.forget(s)
	reply := r.call.Postpone()
	r.postponed.Go(func() {
		const longestPause = 50 * time.Millisecond
		var pause time.Duration
		for isPending(err) && reply.Waiting() {
			time.Sleep(pause)
			pause = min(2*pause+time.Millisecond, longestPause)
			_, err = connectWithoutWaiting(s.fd, to)
		}
		done()
		_ = unix.Close(s.fd)
		reply.Skip(errnoOf(err))
		_ = reply.Send() // If the listener is broken, receiving the next call reports that.
	})
	return localPort
}

// isPending reports whether connect has failed only because it did not wait.
func isPending(err error) bool {
	return errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY) || errors.Is(err, unix.EAGAIN)
}

// connectWithoutWaiting also reports whether the socket is a blocking one, for which the caller expects to wait.
func connectWithoutWaiting(fd int, to unix.Sockaddr) (isBlocking bool, err error) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return false, err
	}
	isBlocking = flags&unix.O_NONBLOCK == 0
	if isBlocking {
		if err := unix.SetNonblock(fd, true); err != nil {
			return false, err
		}
		// The command's descriptor shares the flag. Clearing it cannot fail where setting it has just worked.
		defer func() { _ = unix.SetNonblock(fd, false) }()
	}
	return isBlocking, proc.WithoutCapabilities(func() error { return unix.Connect(fd, to) })
}
