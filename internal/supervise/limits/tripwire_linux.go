package limits

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// A burst is this many refusals in this time. A package manager that retries stays below.
const burstSize, burstTime = 20, 10 * time.Second

// A Tripwire ends a run that asks for a raw socket or meets a burst of refusals. It is a [recorder.Alarm].
type Tripwire struct {
	init int
	end  func()

	mu sync.Mutex
	// refusals has the time of each recent one.
	refusals map[refusal]time.Time
	serial   int
	deed     string
}

// A refusal counts once however often it comes, unless it has a serial number.
type refusal struct {
	target string
	serial int
}

// NewTripwire guards the descendants of init, and calls end if they must be killed.
func NewTripwire(init int, end func()) *Tripwire {
	return &Tripwire{init: init, end: end, refusals: map[refusal]time.Time{}}
}

// Deed says what tripped the wire, or is empty.
func (t *Tripwire) Deed() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.deed
}

// RefusedCall takes a call as the watch words it. Netlink is left out, as the C library probes it.
func (t *Tripwire) RefusedCall(call event.SystemCall) {
	const obsoletePacket = "socket(AF_INET, 10"
	if slices.ContainsFunc([]string{"socket(AF_INET, SOCK_RAW", "socket(AF_INET6, SOCK_RAW", "socket(AF_PACKET,", obsoletePacket},
		func(raw string) bool { return strings.HasPrefix(call.Text, raw) }) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.trip("asking for a raw socket")
	}
}

// RefusedConnection counts each attempt, but a name once: one lookup is several queries.
func (t *Tripwire) RefusedConnection(protocol string, to policy.Destination) {
	t.count(to.String(), protocol != event.ProtocolLookup)
}

// DialledLoopback counts a closed port once, so that a command can wait for its own server.
func (t *Tripwire) DialledLoopback(to netip.AddrPort) {
	if !t.listensAt(to.Port()) {
		t.count(strconv.Itoa(int(to.Port())), false)
	}
}

func (t *Tripwire) count(target string, eachTime bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := refusal{target: target}
	if eachTime {
		t.serial++
		r.serial = t.serial
	}
	maps.DeleteFunc(t.refusals, func(_ refusal, at time.Time) bool { return time.Since(at) > burstTime })
	if t.refusals[r] = time.Now(); len(t.refusals) >= burstSize {
		clear(t.refusals)
		t.trip(fmt.Sprintf("%d refused connections within %v", burstSize, burstTime))
	}
}

func (t *Tripwire) trip(deed string) {
	if t.deed == "" {
		t.deed = deed
		t.end()
	}
}

func (t *Tripwire) listensAt(port uint16) (listens bool) {
	proc.Listeners("/proc/"+strconv.Itoa(t.init)+"/net/", "tcp", func(l proc.Listener) { listens = listens || l.Name == proc.PortName(port) })
	return listens
}
