package limits

import (
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// A burst is burstSize refused connections within burstTime. A package manager that retries stays below that.
const (
	burstSize = 20
	burstTime = 10 * time.Second
)

// A Tripwire ends a command that asks for a raw socket, or whose connections are refused in a burst, as in a port
// scan. It learns of system calls through [Tripwire.Wrap], and of the gateway's refusals through
// [Tripwire.RefusedConnection]. It is safe for concurrent use.
type Tripwire struct {
	end func()
	// isListening reports whether a TCP socket in the command's network namespace listens on a port.
	isListening func(port uint16) bool
	now         func() time.Time

	mu sync.Mutex
	// recent has the time of each refusal within the last burstTime.
	recent     map[refusal]time.Time
	lastSerial int
	cause      string
}

// A refusal is one entry in the count of a burst. Repeated refusals of one target share an entry, unless each has a
// serial number.
type refusal struct {
	target string
	serial int
}

// NewTripwire returns a tripwire for the descendants of init. It calls end, once, if they must be killed.
func NewTripwire(init int, end func()) *Tripwire {
	return &Tripwire{
		end:         end,
		isListening: func(port uint16) bool { return isListening(init, port) },
		now:         time.Now,
		recent:      map[refusal]time.Time{},
	}
}

// Cause says, in words for people, what the command did to trip the wire. It is "" if the wire has not been tripped.
func (t *Tripwire) Cause() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cause
}

// Wrap returns a sink that shows refused system calls and connection attempts to the tripwire, and passes every
// event on to next.
func (t *Tripwire) Wrap(next event.Sink) event.Sink { return tripwireSink{Sink: next, wire: t} }

type tripwireSink struct {
	event.Sink
	wire *Tripwire
}

func (s tripwireSink) Refused(by event.Process, call event.SystemCall) {
	s.wire.RefusedCall(call)
	s.Sink.Refused(by, call)
}

func (s tripwireSink) Dialled(by event.Process, protocol string, to netip.AddrPort, hostOnly bool) {
	s.wire.dialled(protocol, to, hostOnly)
	s.Sink.Dialled(by, protocol, to, hostOnly)
}

// RefusedCall trips the wire if the call asks for a raw socket.
func (t *Tripwire) RefusedCall(call event.SystemCall) {
	if asksForRawSocket(call) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.trip("asking for a raw socket")
	}
}

// asksForRawSocket recognises a raw IP socket and a packet socket. It leaves netlink out, which the C library probes.
func asksForRawSocket(call event.SystemCall) bool {
	if call.Name != "socket" {
		return false
	}
	// The kernel reads 32 bits of each argument. The bits of the type above the lowest four are flags.
	const typeMask = 0xf
	family, socketType := uint32(call.Args[0]), call.Args[1]&typeMask
	switch family {
	case unix.AF_PACKET:
		return true
	case unix.AF_INET:
		return socketType == unix.SOCK_RAW || socketType == unix.SOCK_PACKET // the old way to get a packet socket
	case unix.AF_INET6:
		return socketType == unix.SOCK_RAW
	default:
		return false
	}
}

// dialled takes an attempt to connect that does not lead to the gateway. hostOnly says that only a process of the
// host's listens at the address.
func (t *Tripwire) dialled(protocol string, to netip.AddrPort, hostOnly bool) {
	isLocal := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
	switch {
	case to.Port() == 0:
		// The C library connects to port 0 to learn the route, when it sorts the addresses of a name.
	case !isLocal || hostOnly:
		t.RefusedConnection(protocol, policy.Destination{Host: policy.HostAt(to.Addr()), Port: to.Port()})
	case protocol == "tcp":
		t.DialledLoopback(to)
	}
}

// DialledLoopback counts a closed port only once, so that a command can wait for its own server to come up.
func (t *Tripwire) DialledLoopback(to netip.AddrPort) {
	if !t.isListening(to.Port()) {
		t.countOnce(strconv.Itoa(int(to.Port())))
	}
}

// RefusedConnection counts a connection or a DNS lookup that the policy has refused. A name that is looked up counts
// only once, because one lookup makes several queries.
func (t *Tripwire) RefusedConnection(protocol string, to policy.Destination) {
	if protocol == event.ProtocolLookup {
		t.countOnce(to.String())
	} else {
		t.countEachTime(to.String())
	}
}

func (t *Tripwire) countOnce(target string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count(refusal{target: target})
}

func (t *Tripwire) countEachTime(target string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastSerial++
	t.count(refusal{target: target, serial: t.lastSerial})
}

// count trips the wire if this refusal completes a burst. The caller holds mu.
func (t *Tripwire) count(r refusal) {
	now := t.now()
	maps.DeleteFunc(t.recent, func(_ refusal, at time.Time) bool { return now.Sub(at) > burstTime })
	t.recent[r] = now
	if len(t.recent) >= burstSize {
		clear(t.recent)
		t.trip(fmt.Sprintf("%d refused connections within %v", burstSize, burstTime))
	}
}

// trip ends the command, unless that has been done already. The caller holds mu.
func (t *Tripwire) trip(cause string) {
	if t.cause == "" {
		t.cause = cause
		t.end()
	}
}

// isListening reports whether a TCP socket listens on a port in the network namespace of a process.
func isListening(pid int, port uint16) bool {
	found := false
	proc.Listeners(proc.NetworkOf(pid), "tcp", func(listener proc.Listener) {
		if listener.Name == proc.PortName(port) {
			found = true
		}
	})
	return found
}
