package run

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/darwin"
	"cordon/internal/base/policy"
)

// macOS has one loopback, and is reported not to keep exceptions to a wildcard. So a profile names each port that it opens.

// Each run's proxy has one of these ports, which no other profile opens.
const firstProxyPort, proxyPorts = 47616, 128

func listenOnLoopback(port uint16) (*net.TCPListener, uint16, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(policy.Loopbacks()[0], port)))
	if err != nil {
		return nil, 0, err
	}
	at, _ := listener.Addr().(*net.TCPAddr)
	return listener, uint16(at.Port), nil
}

func listenForProxy() (listener *net.TCPListener, port uint16, err error) {
	for _, i := range rand.Perm(proxyPorts) { // any free one will do
		if listener, port, err = listenOnLoopback(firstProxyPort + uint16(i)); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	if err != nil {
		err = fmt.Errorf("cannot open the proxy on any of %d ports: %w", proxyPorts, err)
	}
	return listener, port, err
}

// comingPorts is how many are opened of those that macOS will hand out next, as it does in order.
const firstEphemeralPort, comingPorts = 49152, 512

// serverPorts returns those that the command's own servers are likely to get. next is the one that macOS has just handed out.
func serverPorts(spec *policy.View, next uint16) (ports []uint16) {
	for _, rule := range spec.Network.Publish {
		ports = append(ports, rule.Port)
	}
	if !spec.Tripwires { // a stranger's script gets none unasked
		ports = append(ports, policy.UsualServerPorts()...)
		for range comingPorts {
			next = max(next+1, firstEphemeralPort)
			ports = append(ports, next)
		}
	}
	return slices.DeleteFunc(ports, func(port uint16) bool { return port >= firstProxyPort && port < firstProxyPort+proxyPorts })
}

// freeServerPorts leaves out those that anyone has bound.
func freeServerPorts(spec *policy.View) ([]uint16, error) {
	listener, next, err := listenOnLoopback(0)
	if err == nil {
		err = listener.Close()
	}
	return slices.DeleteFunc(serverPorts(spec, next), func(port uint16) bool {
		return isTaken(port) && isTaken(port) //nolint:staticcheck // another run may have been trying the same port
	}), err
}

// isTaken tries to bind the port. macOS lists only a process's own sockets.
func isTaken(port uint16) bool {
	for family, address := range map[int]unix.Sockaddr{unix.AF_INET: &unix.SockaddrInet4{Port: int(port)}, unix.AF_INET6: &unix.SockaddrInet6{Port: int(port)}} {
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

// seatbeltNetwork opens the proxy's port, the host's that are granted, and these for servers.
func seatbeltNetwork(spec *policy.View, proxy uint16, servers []uint16) darwin.Network {
	n := darwin.Network{Open: slices.Clone(servers), Serves: len(servers) > 0, Verifies: spec.Network.IsOpen()}
	if spec.Network.IsOpen() {
		n.Open = append(n.Open, proxy)
	}
	for _, rule := range spec.Network.HostPorts {
		if spec.Network.Decide(policy.Destination{Host: policy.HostAt(policy.Loopbacks()[0]), Port: rule.Port}).Allowed() {
			n.Open = append(n.Open, rule.Port)
		}
	}
	slices.Sort(n.Open)
	n.Open = slices.Compact(n.Open)
	return n
}
