package limits

import (
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A testWire has a clock that the test sets, and takes every port from 1000 on for a listening one.
// It is only told of addresses: nothing here makes a connection.
type testWire struct {
	*Tripwire
	clock time.Time
	ends  int
}

func newTestWire() *testWire {
	w := &testWire{}
	w.Tripwire = NewTripwire(0, func() { w.ends++ })
	w.now = func() time.Time { return w.clock }
	w.isListening = func(port uint16) bool { return port >= 1000 }
	return w
}

var refusedHost = policy.Destination{Host: policy.HostAt(netip.MustParseAddr("192.0.2.1")), Port: 443}

func (w *testWire) refuse(times int) {
	for range times {
		w.RefusedConnection("tcp", refusedHost)
	}
}

func TestABurstTripsTheWireOnce(t *testing.T) {
	w := newTestWire()
	w.refuse(burstSize - 1)
	w.clock = w.clock.Add(burstTime + 1)
	w.refuse(burstSize - 1)
	if w.ends != 0 || w.Cause() != "" {
		t.Fatal("refusals that are spread out have tripped the wire")
	}
	w.refuse(1)
	if w.ends != 1 || w.Cause() != "20 refused connections within 10s" {
		t.Fatalf("a burst gives %d ends and the cause %q", w.ends, w.Cause())
	}
	w.refuse(burstSize)
	if w.ends != 1 {
		t.Error("the command has been ended again")
	}
}

func TestWhichAttemptsAddUpToABurst(t *testing.T) {
	const loopback, remote = "127.0.0.1", "192.0.2.1"
	for name, c := range map[string]struct {
		protocol, address string
		// The attempts are for port, port+step, and so on.
		port, step      uint16
		hostOnly, trips bool
	}{
		"one remote port":              {"tcp", remote, 443, 0, false, true},
		"asking for the route":         {"udp", remote, 0, 0, false, false},
		"many closed ports":            {"tcp", loopback, 1, 1, false, true},
		"waiting for one closed port":  {"tcp", loopback, 1, 0, false, false},
		"the command's own servers":    {"tcp", loopback, 1000, 1, false, false},
		"one server of the host's":     {"tcp", loopback, 1, 0, true, true},
		"datagrams within the sandbox": {"udp", loopback, 1, 1, false, false},
	} {
		w := newTestWire()
		for i := range uint16(burstSize) {
			w.dialled(c.protocol, netip.AddrPortFrom(netip.MustParseAddr(c.address), c.port+i*c.step), c.hostOnly)
		}
		if isTripped := w.ends > 0; isTripped != c.trips {
			t.Errorf("%s: tripping is %v", name, isTripped)
		}
	}

	w := newTestWire()
	for range burstSize {
		w.RefusedConnection(event.ProtocolLookup, refusedHost)
	}
	if w.ends != 0 {
		t.Error("the queries for one name have tripped the wire")
	}
}

func TestARawSocketTripsTheWire(t *testing.T) {
	socket := func(family, kind uint64) event.SystemCall {
		return event.SystemCall{Name: "socket", Args: [6]uint64{family, kind}}
	}
	for call, trips := range map[event.SystemCall]bool{
		socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC): true,
		socket(1<<32|unix.AF_INET6, unix.SOCK_RAW):            true,
		socket(unix.AF_INET, unix.SOCK_PACKET):                true,
		socket(unix.AF_PACKET, unix.SOCK_DGRAM):               true,
		socket(unix.AF_INET, unix.SOCK_DGRAM):                 false,
		socket(unix.AF_NETLINK, unix.SOCK_RAW):                false,
		{Name: "mount", Args: [6]uint64{unix.AF_PACKET}}:      false,
	} {
		w := newTestWire()
		w.RefusedCall(call)
		if isTripped := w.ends > 0; isTripped != trips {
			t.Errorf("%s%d: tripping is %v", call.Name, call.Args, isTripped)
		}
	}
}
