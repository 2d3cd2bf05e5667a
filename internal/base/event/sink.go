package event

import (
	"net/netip"

	"cordon/internal/base/policy"
)

// A Process is the process that has made an attempt. Its methods read /proc or the disk, so call them only when the
// answer is needed. It is valid only until the method of the [Sink] that was given it returns.
type Process interface {
	// Argv returns the start of the process's command line.
	Argv() []string
	// Find looks up an absolute path among the files that the process sees, following symlinks.
	Find(path string) Place
}

// A Place is where a path leads in the file tree that the command sees.
type Place struct {
	// Path is absolute. The part of it that exists has no symlinks, but for one at its end that was not followed.
	Path string
	// Exists is set if there is a file at Path.
	Exists bool
}

// A SystemCall is a call that the seccomp filter has refused.
type SystemCall struct {
	Name string
	Args [6]uint64
	// Text words the call for people, with the arguments for which it was refused. Decide by Name and Args.
	Text string
}

// A Sink is told what a command attempts, and what becomes of that. It decides nothing: the command is confined the
// same whatever the sink does. One goroutine at a time may use it.
//
// Most attempts are reported before the kernel carries them out, and seccomp never tells their result. So it is the
// sink that works out from the policy whether such an attempt is going to be refused.
type Sink interface {
	// Started gives the command line that the user has asked for.
	// It must be called before any attempt of the command's is reported.
	Started(argv []string)
	// Ran reports that the program at path is being executed.
	Ran(path string)
	// Passed reports the arguments of a program that is being executed in dir. They are by.Argv().
	Passed(by Process, dir string)
	// Gone returns a Process for reporting an attempt afterwards, when only the program's name is still known.
	Gone(program string) Process

	// Read reports an attempt to open a file for reading. If opens is false, the file is only looked up, as by stat.
	Read(by Process, at Place, opens bool)
	// Changed reports an attempt to change a file, whose result is not known.
	Changed(by Process, change Change, at Place)
	// Blocked reports an attempt to change a file that is known to have failed.
	Blocked(by Process, change Change, at Place)
	// Moving reports every attempt to rename a file, before the guard judges it.
	Moving(by Process, from, to Place)
	// Renamed reports an attempt to rename a file that the guard has left to the kernel.
	Renamed(by Process, from, to Place)
	// Moved reports a rename that the guard has carried out itself.
	Moved(from, to Place)

	// Dialling reports that a process is about to connect to an IP address, before the gateway learns of that.
	Dialling(by Process)
	// Dialled reports an attempt to connect to an IP address, which does not go through the gateway. protocol is "tcp"
	// or "udp". hostOnly says that the host listens at that address, and that nothing in the sandbox does.
	Dialled(by Process, protocol string, to netip.AddrPort, hostOnly bool)
	// DialledAbstract is Dialled for a Unix socket's abstract name, in which each NUL is written as "@".
	DialledAbstract(by Process, name string, hostOnly bool)
	// DialledPath is Dialled for a Unix socket's file. Here hostOnly is set only if the connection is refused because
	// the socket is the host's.
	DialledPath(by Process, at Place, hostOnly bool)
	// AddTraffic reports the gateway's connections and refusals. It must be called after the gateway has closed,
	// when the counts of bytes are final.
	AddTraffic(report TrafficReport)

	// Refused reports a system call that the seccomp filter has refused.
	Refused(by Process, call SystemCall)
	// Guarded reports an attempt that the supervisor has refused, by the guard or by a rule on commands.
	Guarded(by Process, d Denial)
	// Unsaved reports a change that the guard has refused because it would have gone to a private directory.
	// path is the file on the host that the command meant.
	Unsaved(by Process, change Change, path string)
	// Unresolved reports a system call that was refused because cordon could not tell which file it was for.
	Unresolved(by Process, call string, cause error)
	// Unobserved reports that a system call went on although its arguments could not be read.
	Unobserved()
	// Found reports a denial that was found by looking at the files, and not by watching a process.
	Found(d Denial)

	// TimedOut reports that the command was ended because its time ran out.
	TimedOut(argv []string)
	// Outlived reports a process that was ended because it was still running when the command exited.
	Outlived(argv []string)
	// Exceeded reports that the command was ended for using more of a resource than the policy's fixed amount.
	Exceeded(argv []string, resource policy.Resource)
	// Exhausted reports that the command was ended for leaving the machine too little of a resource.
	Exhausted(argv []string, resource policy.Resource, used int64)
	// Tripped reports that a tripwire has ended the command. cause says what the command did, in words for the user.
	Tripped(argv []string, cause string)
}

// Tripwire takes the place of a limit's name, in a denial and in a result, if a tripwire has ended the command.
const Tripwire = "tripwire"

// An Alarm hears of attempts as they are made, on any goroutine.
type Alarm interface {
	// RefusedCall reports a system call that the seccomp filter has refused.
	RefusedCall(call SystemCall)
	// RefusedConnection reports a connection or a lookup that the policy does not allow.
	RefusedConnection(protocol string, to policy.Destination)
	// DialledLoopback reports a TCP connection to loopback that the policy allows, whether or not anything listens.
	DialledLoopback(to netip.AddrPort)
}

// A Store knows what becomes of the files in a run's private directories and caches. Such a directory looks like the
// host's but is not, so a note must be able to say where a file really is, and whether it lasts.
// Its methods take paths as the command sees them.
type Store interface {
	// Keeps reports whether a file at path outlasts the run.
	Keeps(path string) bool
	// HostPath returns where a file that outlasts the run is on the host.
	HostPath(path string) string
	// InAnySession returns where on the host the files are that any of the user's sessions has at path.
	InAnySession(path string) []string
}
