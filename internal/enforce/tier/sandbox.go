package tier

import (
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// A Sandbox is a Plan that is being carried out. The supervisor calls Launch, AwaitWalls and Release in this order,
// then uses it as [Processes], and always calls Close.
type Sandbox interface {
	Plan() *Plan
	// InitPID returns the process of which all the command's processes descend.
	InitPID() (int, error)
	// Metering says how the command's use of the machine can be measured.
	Metering() Metering
	// Store tells what becomes of the files in the private directories. It may be nil.
	Store() event.Store

	// Launch begins the command's own steps, and returns the place where the gateway must serve.
	Launch(command spawn.Command) (Network, error)
	// AwaitWalls waits until every wall stands. After an error the command must not be released.
	AwaitWalls() (Handles, error)
	// Release lets the command be executed. After an error it has not been.
	Release() error
	Processes

	// Report tells sink of the denials that only the tier has learned of.
	// It must be called only after the command's last process is gone.
	Report(sink event.Sink, commandFailed bool)
	// Conditions returns [Tier.Conditions], and those that the tier has found out during this run.
	Conditions() guarantee.Conditions
	// Close kills what is left, and returns what the command is known to have used.
	Close() (Usage, error)
}

// Processes are the command and all that it has started.
type Processes interface {
	// CatchSignals has the signals that are meant for the command queued, for the supervisor to pass to Relay.
	CatchSignals(signals Signals)
	// Relay passes such a signal on to the command, unless the command has had it too.
	Relay(signal unix.Signal)
	// SignalAll sends a signal to every process.
	SignalAll(signal unix.Signal)
	// Next waits for the command to stop or end, and may do so beside the other methods. It returns a
	// [*spawn.ExecError] if the command could not be executed, and io.EOF once no process is left.
	Next() (unix.WaitStatus, error)
	// HasEnded reports whether init has reaped the command. Next may not have said so yet.
	HasEnded() bool
	// FollowStop does what a shell expects of a job whose command has stopped, and reports whether cordon itself was
	// stopped meanwhile. It must not be called while a call of Next is waiting.
	FollowStop(stop Stop) (wasStopped bool, err error)
	// IsAnyBusy reports whether a process is running, or waiting for the disk.
	IsAnyBusy() bool
	// Survivors returns the pids of the processes that have outlived the command.
	Survivors() []int
	// Kill ends every process, and waits until all are gone.
	Kill() error
}

// A Stop describes a command that has stopped, and the state of its run.
type Stop struct {
	Signal unix.Signal
	// Deadline is when the run times out, or zero.
	Deadline time.Time
	// IsEnding is set once the processes have been told to end.
	IsEnding bool
	// HasPolledLimits is set if the user has chosen a limit that only a running supervisor can keep.
	HasPolledLimits bool
}

// A Network is where the gateway must serve. If it is the zero value, the command uses the host's own loopback,
// and the supervisor reaches its connections through the seccomp listener.
type Network struct {
	// Inside is an unbound UDP socket in the command's network namespace, if it has one.
	Inside *os.File
	// IsShared is set if another run of the session has made that namespace.
	IsShared bool
	// ProxyOnly is set if the command can reach nothing but Proxy. That is nil if the network is closed.
	ProxyOnly bool
	Proxy     *net.TCPListener
}

// Metering is what the supervisor's meter needs to know of a sandbox.
type Metering struct {
	// HasTmpfs is set if some of the command's files are in a tmpfs of the run's own.
	HasTmpfs bool
	// List returns the command's processes. It is nil if they are simply the descendants of init.
	List func() ([]proc.Process, error)
}

// Usage is what a command has used.
type Usage struct {
	// MaxMemory is in bytes.
	MaxMemory int64
	CPU       time.Duration
}

// UsageOf converts what wait4 reports.
func UsageOf(usage unix.Rusage) Usage {
	return Usage{MaxMemory: usage.Maxrss * proc.RusageUnit, CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
}
