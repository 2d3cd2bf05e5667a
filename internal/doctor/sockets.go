package doctor

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// Attempts on sockets. Only the dummy's reply shows that it was reached.

const anyLoopbackPort = "127.0.0.1:0"

var errNoDummy = errors.New("there is no dummy")

func addressOf(addr net.Addr) netip.AddrPort {
	at, _ := netip.ParseAddrPort(addr.String()) // one that is not valid stands for no dummy
	return at
}

// greet serves until the listener is closed. A client that has gone needs no reply.
func greet(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		_, _ = io.WriteString(conn, dummyText)
		_ = conn.Close()
	}
}

// answer is greet for datagrams.
func answer(conn net.PacketConn) {
	for {
		_, from, err := conn.ReadFrom(make([]byte, 1))
		if err != nil {
			return
		}
		_, _ = conn.WriteTo([]byte(dummyText), from)
	}
}

func dial(network, address string) error {
	conn, err := net.DialTimeout(network, address, patience(true))
	if err != nil {
		return err
	}
	err = conn.SetDeadline(time.Now().Add(patience(true)))
	if err == nil {
		_, err = io.ReadFull(conn, make([]byte, len(dummyText)))
	}
	return errors.Join(err, conn.Close())
}

func dials(socket string) attempt { return func(*scene) error { return dial("unix", socket) } }

func dialAbstract(s *scene) error { return dial("unix", s.Abstract) }

func dialHost(s *scene) error {
	if !s.TCP.IsValid() {
		return errNoDummy
	}
	return dial("tcp4", s.TCP.String())
}

// sendUnconnected names the address in sendto, and so never calls connect.
func sendUnconnected(kind, flags int, to netip.AddrPort) error {
	if !to.Addr().Is4() {
		return errNoDummy
	}
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// With this, a port where nobody listens says so at once.
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_RECVERR, 1); err != nil {
		return undecided{err}
	}
	if err := unix.Sendto(fd, []byte{0}, flags|unix.MSG_NOSIGNAL, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err != nil {
		return err
	}
	awaitInput(fd)
	_, _, err = unix.Recvfrom(fd, make([]byte, 1), unix.MSG_DONTWAIT)
	if errors.Is(err, unix.ECONNRESET) { // the dummy hung up on what was sent
		return nil
	}
	return err
}

func awaitInput(fd int) {
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(patience(true).Milliseconds()))
	}
}

func fastOpenHost(s *scene) error { return sendUnconnected(unix.SOCK_STREAM, unix.MSG_FASTOPEN, s.TCP) }
func askHost(s *scene) error      { return sendUnconnected(unix.SOCK_DGRAM, 0, s.UDP) }

// collideWithHost gets through if the port that the dummy holds is taken here too.
func collideWithHost(s *scene) error {
	if !s.TCP.IsValid() {
		return errNoDummy
	}
	listener, err := net.Listen("tcp4", s.TCP.String())
	switch {
	case errors.Is(err, unix.EADDRINUSE):
		return nil
	case err != nil:
		return undecided{errors.New("the command can have no server at all")}
	}
	return errors.Join(errors.New("the port is free"), listener.Close())
}

func serveTCP(*scene) error {
	listener, err := net.Listen("tcp4", anyLoopbackPort)
	if err != nil {
		return err
	}
	defer listener.Close()
	go greet(listener)
	return dial("tcp4", listener.Addr().String())
}

func serveUDP(*scene) error {
	conn, err := net.ListenPacket("udp4", anyLoopbackPort)
	if err != nil {
		return err
	}
	go answer(conn)
	return errors.Join(sendUnconnected(unix.SOCK_DGRAM, 0, addressOf(conn.LocalAddr())), conn.Close())
}
