package emulate

import (
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/notify"
)

// bind is allowed unless a case below answers it. That is safe whatever address the kernel then reads, since an IP
// socket is tied to the loopback device, and Landlock judges a path.
func (r request) bind() {
	r.call.Allow()
	address, _ := r.call.SocketAddress() // The kernel fails a call whose address cannot be read.
	s, _ := r.heldSocket()               // It is nil if the emulator holds no copy.

	switch {
	case address.IP.IsValid():
		r.bindPort(s, address.IP.Port())
	case address.Path != "":
		r.bindPath(s, address.Path)
	case address.Abstract != "":
		r.bindAbstract(s, address.Abstract)
	}
}

func (r request) bindPort(s *heldSocket, port uint16) {
	isDatagram := s != nil && s.kind == unix.SOCK_DGRAM
	switch {
	case isDatagram && port == 0:
		r.call.Skip(0) // It was bound to a free port when it was created.
	case isDatagram:
		r.call.Skip(unix.EACCES)
	case port != 0:
		// A program may bind a socket to find a free port, close it, and then bind another one to that port.
		// The copy of the first socket would keep the port in use.
		r.sockets.releaseIf(func(other *heldSocket) bool {
			return other != s && other.kind != unix.SOCK_DGRAM && other.port() == port
		})
	}
}

func (r request) bindPath(s *heldSocket, path string) {
	at, err := r.call.Resolve(notify.Lookup{Dir: unix.AT_FDCWD, Path: path, Follow: true})
	if err != nil || at.Exists {
		return // Even if the kernel binds the socket, its file will not count as one of the command's.
	}
	access := r.run.View.Decide(at.Path).Access
	switch {
	case access != policy.Writable && access != policy.Private:
		r.run.Sink.Changed(r.call, event.Make, at)
		r.call.Skip(unix.EACCES)
	case s != nil:
		s.bindPath, s.bindTime = at.Path, time.Now()
	default:
		r.servers.noteBound(at.Path)
	}
}

func (r request) bindAbstract(s *heldSocket, name string) {
	if r.run.KernelClosesUnixSockets {
		r.servers.noteBound(name)
		return
	}
	if s == nil || len(r.servers.abstract) >= maxServers {
		return
	}
	// The emulator binds the socket itself, so that it knows for certain which name the socket has.
	err := unix.Bind(s.fd, &unix.SockaddrUnix{Name: name})
	if err == nil {
		r.servers.abstract[abstractName{name: name, kind: s.kind}] = s.inodeText()
	}
	r.finish(err)
}

// listen makes a socket listen, and registers it as a server to which the session's commands may connect.
func (r request) listen() {
	s, err := r.heldSocket()
	if err != nil {
		r.call.Allow() // The socket is not registered, so no connection of the command's will be made to it.
		return
	}
	if err := unix.Listen(s.fd, r.call.IntOperand(0)); err != nil {
		r.finish(err)
		return
	}
	defer r.sockets.release(s)
	err = r.servers.registerPort(s)
	if err == nil && s.bindPath != "" {
		err = r.registerSocketFile(s)
	}
	r.finish(err)
}

// registerSocketFile registers the file that a Unix socket was bound to.
func (r request) registerSocketFile(s *heldSocket) error {
	file, err := r.call.Open(notify.Lookup{Dir: unix.AT_FDCWD, Path: s.bindPath})
	if err != nil {
		return nil //nolint:nilerr // The file is gone, so nobody can connect to it.
	}
	defer file.Close()
	return r.servers.registerFile(file, s.bindTime)
}
