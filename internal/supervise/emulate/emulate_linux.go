// Package emulate does the work of namespaces for a command that has none, as in the reduced tier. It answers the
// calls that the seccomp filter mediates: those on sockets, file metadata, other processes and System V objects.
//
// Unlike the watch, it is a wall. So it never lets a call go on to the kernel because of something that it has read in
// the caller's memory or file descriptors, which another thread could then change. It either decides by the numbers in
// the call itself, or makes the call in the caller's place, on a file or a socket that it holds open. A mediated call
// that is neither allowed nor made here fails.
//
// Start reading at [Emulator.Handle].
package emulate

import (
	"errors"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/egress"
	"cordon/internal/supervise/notify"
)

// A Host describes a run that shares the host's namespaces.
type Host struct {
	// Reaper is the pid of the subreaper from which all of the command's processes descend.
	Reaper int
	// Session holds the run's relocated directories, and the list of the session's servers.
	Session *session.Session
}

// A Run is what an emulator works with.
type Run struct {
	Host
	View    *policy.View
	Sink    event.Sink
	Gateway *egress.Gateway
	// KernelClosesUnixSockets is set if Landlock keeps the command from connecting to the host's Unix sockets.
	KernelClosesUnixSockets bool
}

// An Emulator serves one run, one call at a time.
type Emulator struct {
	run       Run
	sockets   heldSockets
	servers   *servers
	objects   ipcObjects
	terminals terminals
	// postponed counts the calls that another goroutine has yet to answer.
	postponed sync.WaitGroup
}

// New returns an emulator. It must be closed before the seccomp listener is.
func New(run Run) *Emulator {
	return &Emulator{
		run:       run,
		servers:   newServers(run.Session.Servers()),
		objects:   ipcObjects{},
		terminals: terminals{},
	}
}

// Handle takes every call that the filter has not refused. inspect shows a call to the watch, whose guard may refuse
// it. Handle leaves that out for the calls that it makes on sockets and devices, and reports those itself.
func (e *Emulator) Handle(call *notify.Call, inspect func(*notify.Call)) {
	r := request{Emulator: e, call: call}
	switch {
	case !call.IsMediated():
		r.emulateDevice()
		if !call.IsHandled() {
			inspect(call)
		}
	case changesMetadata(call.Op):
		inspect(call)
		if !call.IsHandled() {
			r.changeMetadata()
		}
	default:
		if handle := handlerFor(call.Op); handle != nil {
			handle(r)
		}
	}
}

// handlerFor returns the handler of a mediated call that is not about a file's metadata, or nil if there is none.
func handlerFor(op notify.Op) func(request) {
	switch op {
	case notify.Socket:
		return request.socket
	case notify.Bind:
		return request.bind
	case notify.ListenOn:
		return request.listen
	case notify.Connect:
		return request.connect
	case notify.Kill:
		return request.kill
	case notify.AffectProcess:
		return request.affectProcess
	case notify.SetSignalOwner:
		return request.setSignalOwner
	case notify.GetIPC:
		return request.getObject
	case notify.ControlIPC, notify.UseIPC:
		return request.useObject
	default:
		return nil
	}
}

// PrepareChange takes an absolute path that the command is about to change. The session's copy of a download cache
// starts as symlinks to the host's directories, so it replaces those along the path by directories of its own.
func (e *Emulator) PrepareChange(path string) {
	if !strings.HasPrefix(path, e.run.View.Relocation.Mirror) {
		return
	}
	// If this fails, Landlock refuses the change.
	_ = proc.WithoutCapabilities(func() error {
		e.run.Session.MakeWay(e.run.View, path)
		return nil
	})
}

// Close removes what the emulator has made for the run. Call it once none of the command's processes is left.
func (e *Emulator) Close() {
	e.postponed.Wait()
	e.sockets.releaseIf(func(*heldSocket) bool { return true })
	e.servers.close()
	e.objects.removeAll()
	e.terminals.close()
}

// A request is one call that the emulator handles.
type request struct {
	*Emulator
	call *notify.Call
}

// finish answers the call with the outcome of the one that was made in its place.
func (r request) finish(err error) { r.call.Skip(errnoOf(err)) }

// errnoOf returns the errno in err. That is 0 for nil, and EIO for an error that has none.
func errnoOf(err error) unix.Errno {
	if err == nil {
		return 0
	}
	if errno, hasErrno := errors.AsType[unix.Errno](err); hasErrno {
		return errno
	}
	return unix.EIO
}

// returnDescriptor makes the call return a copy of one of the supervisor's file descriptors.
func (r request) returnDescriptor(fd int, closeOnExec bool) error {
	number, err := r.call.AddDescriptor(fd, closeOnExec)
	if err != nil {
		return err
	}
	r.call.Return(number)
	return nil
}
