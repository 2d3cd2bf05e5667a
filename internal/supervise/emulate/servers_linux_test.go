package emulate

import (
	"errors"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/sockaddr"
)

func makeSocket(t *testing.T, kind int) *heldSocket {
	t.Helper()
	s, err := newSocket(unix.AF_INET, kind, 0)
	must(t, err)
	t.Cleanup(func() { _ = unix.Close(s.fd) })
	return s
}

// listenAt returns a listening socket and the address that it has got.
func listenAt(t *testing.T, address netip.AddrPort) (*heldSocket, netip.AddrPort) {
	t.Helper()
	s := makeSocket(t, unix.SOCK_STREAM)
	must(t, unix.Bind(s.fd, s.sockaddrFor(address)))
	must(t, unix.Listen(s.fd, 1))
	return s, sockaddr.Local(s.fd)
}

var anyLoopbackPort = netip.MustParseAddrPort("127.0.0.1:0")

func TestAServerIsTheSessionsOnlyWhileItsOwnSocketListens(t *testing.T) {
	dir := t.TempDir()
	thisRun, otherRun := newServers(dir), newServers(dir)
	server, address := listenAt(t, anyLoopbackPort)
	check := func(when string, to netip.AddrPort, want listening) {
		t.Helper()
		if got := otherRun.atPort("tcp", to); got != want {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
	}

	check("before it is registered", address, listening{byAnyone: true})
	must(t, thisRun.registerPort(server))
	check("once it is registered", address, listening{bySession: true, byAnyone: true})
	elsewhere := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.2"), address.Port())
	check("at another address", elsewhere, listening{byAnyone: true})

	must(t, unix.Shutdown(server.fd, unix.SHUT_RDWR))
	check("once it has stopped", address, listening{})
	successor, _ := listenAt(t, address)
	check("once another socket has the port", address, listening{byAnyone: true})

	must(t, otherRun.registerPort(successor))
	thisRun.close()
	check("after the first run has ended", address, listening{bySession: true, byAnyone: true})
	otherRun.close()
	check("after both runs have ended", address, listening{byAnyone: true})
}

func TestASocketFileIsKnownByItsInode(t *testing.T) {
	all, dir := newServers(t.TempDir()), t.TempDir()
	bindTime := time.Now().Add(-time.Second)
	must(t, os.WriteFile(dir+"/own", nil, 0o600))
	must(t, os.WriteFile(dir+"/other", nil, 0o600))
	own, other := holdFile(t, dir+"/own"), holdFile(t, dir+"/other")
	must(t, all.registerFile(own, bindTime))
	must(t, os.Rename(other.Path, own.Path))
	if !all.hasFile(own) || all.hasFile(holdFile(t, own.Path)) {
		t.Error("the entry goes by the path")
	}

	must(t, all.registerFile(other, time.Now().Add(time.Minute)))
	if _, born := all.fileEntry(other); !born.IsZero() && all.hasFile(other) {
		t.Error("a file that is older than the bind is registered")
	}
}

func TestAnIPSocketIsTiedToLoopback(t *testing.T) {
	for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM | unix.SOCK_NONBLOCK} {
		device, err := unix.GetsockoptString(makeSocket(t, kind).fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		if err != nil || device != "lo" {
			t.Errorf("a socket of type %#x has the device %q (%v)", kind, device, err)
		}
	}
}

func TestAUDPSocketCannotSend(t *testing.T) {
	s := makeSocket(t, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK)
	if s.port() == 0 {
		t.Fatal("it is not bound")
	}
	itself := netip.AddrPortFrom(anyLoopbackPort.Addr(), s.port())
	if err := unix.Sendto(s.fd, []byte("x"), unix.MSG_NOSIGNAL, s.sockaddrFor(itself)); !errors.Is(err, unix.EPIPE) {
		t.Errorf("sending gives %v", err)
	}
}

func TestReplaceUnspecified(t *testing.T) {
	for to, want := range map[string]string{
		"0.0.0.0:80": "127.0.0.1:80", "[::]:80": "[::1]:80", "127.0.0.2:80": "127.0.0.2:80",
	} {
		if got := replaceUnspecified(netip.MustParseAddrPort(to)); got.String() != want {
			t.Errorf("%s gives %v", to, got)
		}
	}
}
