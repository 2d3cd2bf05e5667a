package run

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
	"cordon/netns"
)

// insideSockets makes TCP sockets in the command's network namespace. A process with several threads cannot enter the
// user namespace that owns it, so a short-lived child does, and sends a batch of sockets back.
type insideSockets struct {
	// resolver is a socket in that namespace, from which the first call of take learns of it.
	resolver *net.UDPConn

	mu sync.Mutex
	// user and namespace are file descriptors of the user namespace and of the network namespace.
	user, namespace int
	// spare has the unused sockets of each address family.
	spare map[int][]int
	// batch is how many the next child will make.
	batch int
}

// open finds the namespaces that the resolver's socket belongs to.
func (s *insideSockets) open() error {
	if err := raiseOpenFiles(); err != nil {
		return err
	}
	raw, err := s.resolver.SyscallConn()
	if err != nil {
		return err
	}
	namespace := -1
	controlErr := raw.Control(func(fd uintptr) { namespace, err = unix.IoctlRetInt(int(fd), unix.SIOCGSKNS) })
	if err := errors.Join(controlErr, err); err != nil {
		return err
	}
	user, err := unix.IoctlRetInt(namespace, unix.NS_GET_USERNS)
	if err != nil {
		return errors.Join(err, unix.Close(namespace))
	}
	s.user, s.namespace = user, namespace
	s.spare, s.batch = map[int][]int{}, 8
	return nil
}

func (s *insideSockets) close() {
	for _, fd := range slices.Concat(s.spare[unix.AF_INET], s.spare[unix.AF_INET6], []int{s.user, s.namespace}) {
		_ = unix.Close(fd)
	}
}

func (s *insideSockets) take(addr netip.Addr) (*os.File, error) {
	family := unix.AF_INET
	if addr.Is6() {
		family = unix.AF_INET6
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil {
		if err := s.open(); err != nil {
			return nil, fmt.Errorf("cannot reach into the command's network: %w", err)
		}
	}
	if len(s.spare[family]) == 0 {
		if err := s.refill(family); err != nil {
			return nil, err
		}
	}
	fd := s.spare[family][0]
	s.spare[family] = s.spare[family][1:]
	return os.NewFile(uintptr(fd), "socket"), nil
}

func (s *insideSockets) refill(family int) error {
	const largestBatch = 64
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[0])
	steps := slices.Concat(spawn.EnterUserNamespace(s.user), netns.Join(s.namespace))
	for range s.batch {
		steps = append(steps, netns.SendSocket(family, unix.SOCK_STREAM, pair[1])...)
	}
	if err := errors.Join(spawn.Run(steps), unix.Close(pair[1])); err != nil {
		return err
	}
	for range s.batch {
		fd, err := spawn.ReceiveDescriptor(pair[0])
		if fd < 0 {
			return errors.Join(errors.New("a socket was lost on its way"), err)
		}
		s.spare[family] = append(s.spare[family], fd)
	}
	s.batch = min(2*s.batch, largestBatch)
	return nil
}

func socketAddress(at netip.AddrPort) unix.Sockaddr {
	if at.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	return &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
}

// Listen is part of [egress.Inside].
func (s *insideSockets) Listen(at netip.AddrPort, shared bool) (*net.TCPListener, error) {
	file, err := s.take(at.Addr())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fd := int(file.Fd())
	if shared {
		err = errors.Join(
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
	}
	if err == nil {
		err = unix.Bind(fd, socketAddress(at))
	}
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return nil, err
	}
	listener, err := net.FileListener(file)
	tcp, _ := listener.(*net.TCPListener)
	return tcp, err
}

// Dial is part of [egress.Inside].
func (s *insideSockets) Dial(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error) {
	file, err := s.take(to.Addr())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = file.Close() })
	defer stopWatching()
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	// Go calls this again whenever the socket becomes writable. A repeated connect tells how the first one is going.
	var connectErr error
	waitErr := raw.Write(func(fd uintptr) bool {
		connectErr = unix.Connect(int(fd), socketAddress(to))
		return !errors.Is(connectErr, unix.EINPROGRESS) && !errors.Is(connectErr, unix.EALREADY)
	})
	if err := errors.Join(waitErr, connectErr); err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	tcp, _ := conn.(*net.TCPConn)
	return tcp, err
}
