package event

import (
	"net/netip"

	"cordon/internal/base/policy"
)

// A Process is whoever made a call. It is asked only what is needed, as asking is slow.
type Process interface {
	Argv() []string
	// Find looks up an absolute path among the files that the process sees.
	Find(path string) Place
}

// A Place is where a path leads.
type Place struct {
	// Path has no symlinks, as far as it exists.
	Path   string
	Exists bool
}

// A SystemCall is a call that the seccomp filter has refused.
type SystemCall struct {
	Name string
	Args [6]uint64
	// Text words the call for people, with the arguments for which it was refused.
	Text string
}

// A Sink is told what a command attempts and what becomes of that. It decides nothing.
// One goroutine at a time may use it.
type Sink interface {
	Started(argv []string)
	Ran(path string)
	Passed(by Process, dir string)
	Gone(program string) Process

	Read(by Process, at Place, opens bool)
	Changed(by Process, change Change, at Place)
	Blocked(by Process, change Change, at Place)
	Moving(by Process, from, to Place)
	Renamed(by Process, from, to Place)
	Moved(from, to Place)

	Dialled(by Process, protocol string, to netip.AddrPort, hostOnly bool)
	DialledAbstract(by Process, name string, hostOnly bool)
	DialledPath(by Process, at Place, hostOnly bool)
	AddTraffic(report TrafficReport)

	Refused(by Process, call SystemCall)
	Guarded(by Process, d Denial)
	Unsaved(by Process, change Change, path string)
	Unresolved(by Process, call string, cause error)
	Unobserved()
	Found(d Denial)

	TimedOut(argv []string)
	Outlived(argv []string)
	Exceeded(argv []string, resource policy.Resource)
	Exhausted(argv []string, resource policy.Resource, used int64)
	Tripped(argv []string, deed string)

	Alert(alarm Alarm)
	HasRulesOnCommands() bool
	MayRun(by Process, path string) bool
	Needless(by Process, at Place) bool
}

// Tripwire stands in a denial, and in a result, where the name of a limit would.
const Tripwire = "tripwire"

// An Alarm hears of attempts as they are made, on any goroutine.
type Alarm interface {
	RefusedCall(call SystemCall)
	RefusedConnection(protocol string, to policy.Destination)
	// DialledLoopback takes a TCP connection that the policy allows, and at which nothing may listen.
	DialledLoopback(to netip.AddrPort)
}

// A private folder looks like the host's, and is not. This file finds the work that a run has left in
// one, so that a note can say where it really is.

// A Store knows what becomes of the files in a run's private folders and caches. Its paths are the command's.
type Store interface {
	// Keeps reports whether a file at path outlasts the run.
	Keeps(path string) bool
	// HostPath returns the real path of a file that it keeps.
	HostPath(path string) string
	// InAnySession returns the real paths of the files that the user's sessions have at path.
	InAnySession(path string) []string
}
