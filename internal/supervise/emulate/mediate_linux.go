// Package emulate stands in for the namespaces that the reduced tier lacks.
//
// Unlike the watch, it is a wall. So it never lets a call go on for what it has read
// in the caller's memory or descriptors, which another thread can change. It goes by
// numbers in the call itself, or makes the call in the caller's place, on its own copy.
// A mediated call that is neither allowed nor made here fails.
package emulate

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/egress"
	"cordon/seccomp"
)

// A Caller is the process that waits.
type Caller interface {
	event.Process
	// Memory returns up to size bytes. Text returns a string of less than PathMax bytes, or "".
	Memory(address uint64, size int) []byte
	Text(address uint64) string
}

// A Run is what a mediator works with.
type Run struct {
	Spec    *policy.View
	Ledger  event.Sink
	Gateway *egress.Gateway
	// Reaper is the process that all of the command's descend from.
	Reaper  int
	Session *session.Session
	// KernelClosesUnixSockets is set if Landlock keeps the command from the host's.
	KernelClosesUnixSockets bool
}

// A Mediator serves one run, a call at a time.
type Mediator struct {
	Run
	sockets   heldSockets
	servers   servers
	objects   objects
	terminals map[string]int
	// waiting are the calls that are answered later.
	waiting sync.WaitGroup
}

// A request is one call.
type request struct {
	*Mediator
	*seccomp.Call
	Caller
}

// New returns a mediator, which must be closed before the listener.
func New(run Run) *Mediator {
	return &Mediator{Run: run, servers: newServers(run.Session.Servers()), objects: objects{}, terminals: map[string]int{}}
}

// Take gets every call that the listener hears of. observe shows it to the watch, whose guard may refuse it.
func (m *Mediator) Take(call *seccomp.Call, by Caller, observe func()) {
	r := &request{m, call, by}
	if !call.Mediated {
		if r.onDevice(); !call.Settled() {
			observe()
		}
		return
	}
	switch name := call.Name; {
	case name == "socket":
		r.socket()
	case name == "bind":
		r.bind()
	case name == "listen":
		r.listen()
	case name == "connect":
		r.connect()
	case r.onProcess(), r.onObject():
	default:
		if observe(); !call.Settled() {
			r.adjust()
		}
	}
}

// MakeWay takes an absolute path that is about to be changed, which may lie among the host's downloads.
func (m *Mediator) MakeWay(path string) {
	if strings.HasPrefix(path, m.Spec.Relocation.Mirror) {
		_ = unprivileged(func() error { m.Session.MakeWay(m.Spec, path); return nil }) // then the change fails
	}
}

// Close comes once no process is left, and removes what the run has made.
func (m *Mediator) Close() {
	m.waiting.Wait()
	m.sockets.release(func(*heldSocket) bool { return true })
	m.servers.close()
	m.objects.close()
	for _, fd := range m.terminals {
		_ = unix.Close(fd)
	}
}

// number returns an argument that is an int.
func (r *request) number(argument int) int { return int(int32(r.Args[argument])) }

func (r *request) proc(entry string) string { return "/proc/" + strconv.Itoa(r.Thread) + "/" + entry }

// finish answers with the outcome of a call that was made here.
func (r *request) finish(err error) { r.Skip(errnoOf(err)) }

func errnoOf(err error) unix.Errno {
	errno, ok := errors.AsType[unix.Errno](err)
	if err != nil && !ok {
		return unix.EIO
	}
	return errno
}

// hand answers with a copy of a descriptor.
func (r *request) hand(fd int, closeOnExec bool) bool {
	number, err := r.Give(fd, -1, closeOnExec)
	if err != nil {
		r.finish(err)
		return false
	}
	r.Return(number)
	return true
}

// unprivileged does something without root's capabilities, which the command does not have either.
func unprivileged(do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	none := held
	if none[0].Effective, none[1].Effective = 0, 0; none == held {
		return do()
	}
	if err := unix.Capset(&header, &none[0]); err != nil {
		return err
	}
	return errors.Join(do(), unix.Capset(&header, &held[0]))
}
