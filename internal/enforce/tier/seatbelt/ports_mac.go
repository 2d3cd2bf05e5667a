//go:build darwin || macsim

package seatbelt

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

func listenOnLoopback(port uint16) (*net.TCPListener, uint16, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(policy.Loopbacks()[0], port)))
	if err != nil {
		return nil, 0, err
	}
	at, _ := listener.Addr().(*net.TCPAddr)
	return listener, uint16(at.Port), nil
}

// listenForProxy takes any free one of the proxy ports.
func listenForProxy() (listener *net.TCPListener, port uint16, err error) {
	for _, i := range rand.Perm(proxyPorts) {
		listener, port, err = listenOnLoopback(firstProxyPort + uint16(i))
		if !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	if err != nil {
		return nil, 0, fmt.Errorf("cannot open the proxy on any of %d ports: %w", proxyPorts, err)
	}
	return listener, port, nil
}

// freeServerPorts is [serverPorts] without those that anyone has bound, so that the profile opens no service of the
// host's. It returns none if cordon itself cannot listen, as inside another sandbox, where the launch will fail anyway.
func freeServerPorts(view *policy.View) []uint16 {
	listener, latest, err := listenOnLoopback(0)
	if err != nil || listener.Close() != nil {
		return nil
	}
	return slices.DeleteFunc(serverPorts(view, latest), func(port uint16) bool {
		if !isTaken(port) {
			return false
		}
		return isTaken(port) // The first time, another run may have been testing the same port.
	})
}

// isTaken tries to bind the port, because macOS shows a process only its own sockets.
func isTaken(port uint16) bool {
	addresses := map[int]unix.Sockaddr{
		unix.AF_INET:  &unix.SockaddrInet4{Port: int(port)},
		unix.AF_INET6: &unix.SockaddrInet6{Port: int(port)},
	}
	for family, address := range addresses {
		fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
		if err == nil {
			err = errors.Join(unix.Bind(fd, address), unix.Close(fd))
		}
		if err != nil && !errors.Is(err, unix.EAFNOSUPPORT) {
			return true
		}
	}
	return false
}
