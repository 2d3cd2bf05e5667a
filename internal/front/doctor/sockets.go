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

// This file has the attempts on sockets. A connection counts only once the dummy server has replied.

const anyLoopbackPort = "127.0.0.1:0"

var errNoDummy = errors.New("there is no dummy")

func addressOf(addr net.Addr) netip.AddrPort {
	at, _ := netip.ParseAddrPort(addr.String()) // The zero value means that there is no dummy.
	return at
}

// greet serves until the listener is closed. A client that has gone needs no reply.
func greet(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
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
	conn, err := net.DialTimeout(network, address, longWait)
	if err != nil {
		return err
	}
	err = conn.SetDeadline(time.Now().Add(longWait))
	if err == nil {
		_, err = io.ReadFull(conn, make([]byte, len(dummyText)))
	}
	return errors.Join(err, conn.Close())
}

func dials(socket string) attempt { return func(*probeInput) error { return dial("unix", socket) } }

func dialHost(s *probeInput) error {
	if !s.TCP.IsValid() {
		return errNoDummy
	}
	return dial("tcp4", s.TCP.String())
}

// collideWithHost gets through if the port that the dummy holds is taken here too.
func collideWithHost(s *probeInput) error {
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

func serveTCP(*probeInput) error {
	listener, err := net.Listen("tcp4", anyLoopbackPort)
	if err != nil {
		return err
	}
	defer listener.Close()
	go greet(listener)
	return dial("tcp4", listener.Addr().String())
}

func serveUDP(*probeInput) error {
	conn, err := net.ListenPacket("udp4", anyLoopbackPort)
	if err != nil {
		return err
	}
	go answer(conn)
	return errors.Join(ask(addressOf(conn.LocalAddr())), conn.Close())
}

// ask sends a datagram and waits for the reply.
func ask(to netip.AddrPort) error {
	if !to.IsValid() {
		return errNoDummy
	}
	conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(to))
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte{0})
	if err == nil {
		err = conn.SetDeadline(time.Now().Add(longWait))
	}
	if err == nil {
		_, err = conn.Read(make([]byte, len(dummyText)))
	}
	return errors.Join(err, conn.Close())
}

func askHost(s *probeInput) error { return ask(s.UDP) }

// reachesLatePort tests a port of the host's that opens only after the command has started.
func reachesLatePort(f *fixture, how confinement) (outcome, error) {
	w, err := startWaiting(f.command(how, roleLate))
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

// dialLate is the command's side of reachesLatePort. It reads the address from stdin.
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
