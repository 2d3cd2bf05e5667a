// Package watch serves a command's seccomp listener. For each call that package notify receives, it asks the guard and
// the gateway, carries out what they decide, and reports the attempt to an event sink. For a command that has no
// namespaces, it passes the call through package emulate.
//
// The watch is not a wall. It reads a call's arguments from memory that another thread can change, and if it lets the
// call go on, the kernel reads them again. It refuses a change whose path it cannot follow, so only such a race gets
// past the guard. It can never let through a call that the filter refuses.
//
// Start reading at [Serve]. traps_linux.go says which calls are watched, and files_linux.go judges changes to files.
package watch

import (
	"errors"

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
	mayConnect := run.View.Network.IsOpen() || run.View.TakesGrants
	return mayConnect && (run.Host != nil || notify.CanCopyDescriptors())
}

// Serve answers the command's calls until none of its processes is left, and then closes the listener.
// After an error the run must end.
func Serve(run Run) error {
	defer unix.Close(run.Listener)

	w := &watcher{Run: run, kernel: seccomp.KernelListenerFlags(), hostListeners: hostListeners{}}
	w.handleAllowed = w.inspect
	if run.Host != nil {
		emulator := emulate.New(emulate.Run{
			Host:                    *run.Host,
			View:                    run.View,
			Sink:                    run.Sink,
			Gateway:                 run.Gateway,
			KernelClosesUnixSockets: run.KernelClosesUnixSockets,
		})
		defer emulator.Close()
		w.handleAllowed = func(call *notify.Call) { emulator.Handle(call, w.inspect) }
		w.prepareChange = emulator.PrepareChange
	}
	if run.Steers() {
		run.Gateway.CanSteer()
	}

	scope := notify.Scope{IsInWritable: run.Guard.IsInWritable, IsOnPrivateMount: run.Guard.IsOnPrivateMount}
	return notify.Listen(run.Filter, run.Listener, scope, w.handle)
}

// A watcher follows one command.
type watcher struct {
	Run
	kernel seccomp.ListenerFlags
	// handleAllowed takes each call that the filter has not refused.
	handleAllowed func(*notify.Call)
	// prepareChange is the [notify.Lookup.Prepare] of each path that is about to be changed.
	prepareChange func(absolute string)

	launch        launch
	hostListeners hostListeners
}

// handle takes every call that the listener receives.
func (w *watcher) handle(call *notify.Call) {
	switch {
	case call.Op == notify.SetSignalAction:
		restart.Handle(call, w.kernel)
	case w.launch.includes(call):
		// The sink has the command line already.
	case call.Refusal() != 0:
		w.Sink.Refused(call, event.SystemCall{Name: call.Name, Args: call.Args, Text: describeRefused(call)})
	default:
		w.handleAllowed(call)
	}
}

// inspect judges a call and reports it, if the run's level of the watch covers it.
func (w *watcher) inspect(call *notify.Call) {
	if call.Name == "chdir" {
		w.followDirectory(call)
	}
	if call.Op == notify.List {
		w.list(call)
	}
	if !isWatched(call.Signature, w.View.Watch) {
		return
	}
	switch call.Op {
	case notify.Execute:
		w.execute(call)
	case notify.Connect:
		w.countOnError(call, w.connect(call))
	case notify.Inspect:
		w.countOnError(call, w.lookAt(call))
	case notify.Open, notify.OpenHow:
		w.open(call)
	default:
		w.refuseOnError(call, w.change(call))
	}
}

// refuseOnError takes the error of finding out what a call is for, if the call must not go on without being judged.
func (w *watcher) refuseOnError(call *notify.Call, err error) {
	if err == nil || !call.Waiting() {
		return
	}
	errno, failsAnyway := notify.KernelErrno(err)
	switch {
	case failsAnyway:
		call.Skip(errno)
	case errors.Is(err, unix.EFAULT):
		call.Skip(unix.EFAULT) // A bad address needs no note.
	default:
		w.Sink.Unresolved(call, call.Name, err)
		call.Skip(unix.EACCES)
	}
}

// countOnError takes the error of finding out what a call is for, if the call is only recorded and so may go on.
func (w *watcher) countOnError(call *notify.Call, err error) {
	if err == nil || !call.Waiting() {
		return
	}
	if _, failsAnyway := notify.KernelErrno(err); !failsAnyway {
		w.Sink.Unobserved()
	}
}
