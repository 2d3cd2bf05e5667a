package sandbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/darwin"
	"cordon/internal/policy"
	"cordon/internal/proc"
)

// Each run's proxy has one of these ports, and every profile closes the others: also those of runs that start later.
const firstProxyPort, proxyPorts = 47616, 128

var seatbeltAccess = map[policy.Access]darwin.Access{
	policy.ReadOnly: darwin.Read,
	policy.Writable: darwin.Read | darwin.Write | darwin.Connect,
	policy.Private:  darwin.Read | darwin.Write | darwin.Connect,
	policy.Socket:   darwin.Read | darwin.Connect,
	policy.Device:   darwin.Read | darwin.Write | darwin.Control,
}

// Profile returns the one that a run would have, but for the machine's ports and terminal. It comes after [Adapt].
func Profile(spec *policy.Spec) (darwin.Profile, error) {
	p, err := seatbeltPolicy(spec, "cordon-run")
	if err != nil {
		return darwin.Profile{}, err
	}
	p.Network = seatbeltNetwork(spec, firstProxyPort, nil)
	return p.Profile()
}

// seatbeltPolicy has all but the network and the terminal.
func seatbeltPolicy(spec *policy.Spec, tag string) (*darwin.Policy, error) {
	binary, err := ownBinary()
	if err != nil {
		return nil, err
	}
	p := &darwin.Policy{Tag: tag, Pins: spec.Pins, Links: slices.Concat([]string{spec.Moved.TemporaryName, spec.Dir}, spec.Moved.Shared)}
	for _, rule := range slices.Concat(spec.Rules, spec.Vacant) {
		if rule.Path != binary {
			p.Files = append(p.Files, darwin.Rule{Path: rule.Path, Access: seatbeltAccess[rule.Access]})
		}
	}
	p.Files = append(p.Files, darwin.Rule{Path: binary, Access: darwin.Read}) // it is the keeper
	for _, link := range spec.Links {
		if !policy.Within(link.Path, "/dev") {
			p.Links = append(p.Links, link.Path)
		}
	}
	for dir := filepath.Dir(spec.Dir); spec.IsWholeAgent && dir != "/"; dir = filepath.Dir(dir) {
		p.Listed = append(p.Listed, dir) // or Claude Code does not start
	}
	return p, nil
}

func ownBinary() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	return policy.RealPath(binary), nil
}

// seatbeltNetwork lets the command have servers, and reach every port but those that are taken.
func seatbeltNetwork(spec *policy.Spec, proxy uint16, taken []uint16) darwin.Network {
	// Nothing could tell a stranger's script from its scan of the ports.
	n := darwin.Network{Serves: !spec.Tripwires, Verifies: spec.Network.IsOpen(), Closed: slices.Clone(taken)}
	if spec.Network.IsOpen() {
		n.Open = append(n.Open, proxy)
	}
	for port := range uint16(proxyPorts) {
		n.Closed = append(n.Closed, firstProxyPort+port)
	}
	for _, rule := range spec.Network.HostPorts {
		if spec.Network.Decide(policy.Destination{Host: policy.HostAt(policy.Loopbacks()[0]), Port: rule.Port}).Allowed() {
			n.Open = append(n.Open, rule.Port)
		} else {
			n.Closed = append(n.Closed, rule.Port)
		}
	}
	slices.Sort(n.Closed)
	if n.Closed = slices.Compact(n.Closed); !n.Serves || len(n.Closed) > darwin.MostClosedPorts {
		n.Serves, n.Closed = false, nil
	}
	return n
}

func listenOnLoopback(port uint16) (*net.TCPListener, uint16, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(policy.Loopbacks()[0], port)))
	if err != nil {
		return nil, 0, err
	}
	at, _ := listener.Addr().(*net.TCPAddr)
	return listener, uint16(at.Port), nil
}

func listenForProxy() (listener *net.TCPListener, port uint16, err error) {
	for _, i := range rand.Perm(proxyPorts) { //nolint:gosec // any free one will do
		if listener, port, err = listenOnLoopback(firstProxyPort + uint16(i)); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	if err != nil {
		err = fmt.Errorf("cannot open the proxy on any of %d ports: %w", proxyPorts, err)
	}
	return listener, port, err
}

// takenPorts lists the host's, less those of processes that are the session's own.
func takenPorts(isOwn func(pid int) bool) (taken []uint16, err error) {
	// The system may leave sockets out without a word. One that is known to be there shows that.
	witness, known, err := listenOnLoopback(0)
	if err != nil {
		return nil, err
	}
	ports, err := proc.Ports()
	if err := errors.Join(err, witness.Close()); err != nil {
		return nil, err
	}
	if !slices.Contains(ports, proc.Port{Number: known, PID: os.Getpid()}) {
		return nil, errors.New("the list is not complete")
	}
	for _, port := range ports {
		if port.Number != known && !isOwn(port.PID) {
			taken = append(taken, port.Number)
		}
	}
	return taken, nil
}

// terminalDevice names the terminal among the streams, or returns "".
func terminalDevice(streams []*os.File) string {
	for _, stream := range streams {
		var open, named unix.Stat_t
		if unix.Fstat(int(stream.Fd()), &open) != nil || open.Mode&unix.S_IFMT != unix.S_IFCHR {
			continue
		}
		path := fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(open.Rdev))) //nolint:unconvert,nolintlint // narrower on macOS
		if unix.Lstat(path, &named) == nil && named.Rdev == open.Rdev {
			return path
		}
	}
	return ""
}
