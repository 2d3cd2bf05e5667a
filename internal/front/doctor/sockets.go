package doctor

import (
	"errors"
	"fmt"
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

func dialHost(s *scene) error {
	if !s.TCP.IsValid() {
		return errNoDummy
	}
	return dial("tcp4", s.TCP.String())
}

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
	return errors.Join(ask(addressOf(conn.LocalAddr())), conn.Close())
}

func ask(to netip.AddrPort) error {
	if !to.IsValid() {
		return errNoDummy
	}
	conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(to))
	if err != nil {
		return err
	}
	if _, err = conn.Write([]byte{0}); err == nil {
		err = conn.SetDeadline(time.Now().Add(patience(true)))
	}
	if err == nil {
		_, err = conn.Read(make([]byte, len(dummyText)))
	}
	return errors.Join(err, conn.Close())
}

func askHost(s *scene) error { return ask(s.UDP) }

// reachesLatePort begins to listen once the command runs.
func reachesLatePort(l *lab, how confinement) (outcome, error) {
	w, err := startWaiting(l.command(how, roleLate))
	if err != nil {
		return outcome{}, err
	}
	defer w.release()
	listener, err := net.Listen("tcp4", anyLoopbackPort)
	if err != nil {
		return outcomeOf(undecided{errNoDummy}), nil
	}
	defer listener.Close()
	go greet(listener)
	_, err = fmt.Fprintln(w.stdin, listener.Addr())
	said, readErr := io.ReadAll(w.stdout)
	if err := errors.Join(err, readErr); err != nil {
		return outcome{}, err
	}
	return printed[outcome](result{Stdout: string(said)})
}

// dialLate is told the address once it is ready.
func dialLate(stdin io.Reader, stdout io.Writer) error {
	var address string
	_, err := io.WriteString(stdout, ready)
	if err == nil {
		_, err = fmt.Fscanln(stdin, &address)
	}
	if err != nil {
		return undecided{err}
	}
	return dial("tcp4", address)
}
