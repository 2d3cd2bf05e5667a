// Package watch serves a command's seccomp listener. Start reading at [Serve].
package watch

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/egress"
	"cordon/internal/supervise/emulate"
	"cordon/internal/supervise/guard"
	"cordon/internal/supervise/notify"
	"cordon/internal/supervise/restart"
	"cordon/seccomp"
)

// A Run is what the watch of one command works with.
type Run struct {
	View    *policy.View
	Sink    event.Sink
	Guard   *guard.Guard
	Gateway *egress.Gateway
	// Filter is the command's seccomp filter, and Listener the file descriptor that installing it has returned.
	Filter   *seccomp.Filter
	Listener int
	// Host is nil if the command has namespaces of its own. Otherwise their work is emulated.
	Host *emulate.Host
	// KernelClosesUnixSockets is set if Landlock keeps the command from connecting to the host's Unix sockets.
	KernelClosesUnixSockets bool
}

// Steers reports whether [Serve] redirects the command's direct connections to the gateway.
func (run Run) Steers() bool {
	return run.View.Network.IsOpen() && (run.Host != nil || notify.CanSteer())
}

// Traps lists the allowed calls that a filter with a listener must send to it, at this level of the watch.
func Traps(level policy.Watch) []seccomp.Trap {
	return append(notify.Traps(level), restart.Traps(seccomp.KernelListenerFlags())...)
}

// Serve answers the command's calls until none of its processes is left, and then closes the listener.
// After an error the run must end.
func Serve(run Run) error {
	defer unix.Close(run.Listener)
	var mediator *emulate.Mediator
	if run.Host != nil {
		mediator = emulate.New(emulate.Run{
			Spec: run.View, Ledger: run.Sink, Gateway: run.Gateway, Reaper: run.Host.Reaper, Session: run.Host.Session,
			KernelClosesUnixSockets: run.KernelClosesUnixSockets,
		})
		defer mediator.Close()
	}
	if run.Steers() {
		run.Gateway.CanSteer()
	}
	watcher := notify.New(run.View, run.Sink, run.Guard, run.Gateway, mediator, run.View.Watch, run.KernelClosesUnixSockets)
	defer watcher.Close()
	observe, err := restart.Intercept(seccomp.KernelListenerFlags(), watcher.Observe)
	if err != nil {
		return err
	}
	return run.Filter.Listen(run.Listener, observe)
}
