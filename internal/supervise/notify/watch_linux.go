// Package notify observes a command through a seccomp listener, and tells a ledger.
//
// It is not a wall. It reads the arguments of a waiting call from memory that
// another thread can change, and then the kernel judges the call afresh. The guard
// that it asks can refuse a call, or do the work itself on its own copy. A change whose
// path cannot be followed is refused, so only such a race gets past the guard.
package notify

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/egress"
	"cordon/internal/supervise/emulate"
	"cordon/internal/supervise/guard"
	"cordon/seccomp"
)

// Traps lists the calls that a level of the watch must hear of.
func Traps(level policy.Watch) []seccomp.Trap {
	var traps []seccomp.Trap
	for _, c := range calls {
		if c.level > level {
			continue
		}
		trap := seccomp.Trap{Name: c.name}
		if level < policy.WatchReads {
			trap.Argument, trap.Bits = c.onlyIf.argument, c.onlyIf.bits
		}
		traps = append(traps, trap)
	}
	return traps
}

// A Watcher follows one command.
type Watcher struct {
	view    *policy.View
	ledger  event.Sink
	guard   *guard.Guard
	gateway *egress.Gateway
	// mediator is nil where there are namespaces.
	mediator *emulate.Mediator
	level    policy.Watch
	// keepsHostSockets is set if the kernel refuses a host's socket in a visible folder.
	keepsHostSockets bool

	handlers map[string]watched
	// root is a descriptor of the command's root folder, or -1 until one is needed.
	root              int
	cwdLinks, fdLinks procFolder
	listeners         listeners
	buffer            []byte
	// launch is the argv of cordon's own tries at execve, until they are over.
	launch struct {
		argv uint64
		over bool
	}
}

// New returns a watcher, which must be closed.
func New(view *policy.View, account event.Sink, guard *guard.Guard, gateway *egress.Gateway, mediator *emulate.Mediator, level policy.Watch, keepsHostSockets bool) *Watcher {
	return &Watcher{
		view: view, ledger: account, guard: guard, gateway: gateway, mediator: mediator, level: level, keepsHostSockets: keepsHostSockets,
		root: -1, fdLinks: procFolder{name: "fd"}, listeners: listeners{},
	}
}

// Observe takes one call.
func (w *Watcher) Observe(call *seccomp.Call) {
	if w.launching(call) {
		return
	}
	if w.handlers == nil {
		w.handlers, w.buffer = map[string]watched{}, make([]byte, unix.PathMax)
		for _, c := range calls {
			w.handlers[c.name] = c
		}
	}
	p := &process{Watcher: w, Call: call}
	switch {
	case call.Refusal != 0:
		w.ledger.Refused(p, event.SystemCall{Name: call.Name, Args: call.Args, Text: describe(call)})
	case w.mediator != nil:
		w.mediator.Take(call, p, p.observe)
	default:
		p.observe()
	}
}

func (p *process) observe() {
	c, isWatched := p.handlers[p.Name]
	if !isWatched || c.level > p.level {
		return
	}
	p.changes = c.level == policy.WatchFull
	err := c.handle(p)
	if err == nil || !p.Waiting() {
		return
	}
	if p.changes {
		p.refuseUnresolved(err)
	} else if _, failsAnyway := kernelsError(err); !failsAnyway {
		p.ledger.Unobserved()
	}
}

func (w *Watcher) watchesReads() bool { return w.level >= policy.WatchReads }

// launching recognises the calls that start the command. Their process is still a
// copy of cordon, closed to inspection, and the ledger has the command line anyway.
func (w *Watcher) launching(call *seccomp.Call) bool {
	const word = 8 // a script with no #! gets the shell put before its argv
	if w.launch.argv == 0 {
		w.launch.argv = call.Args[1]
	}
	w.launch.over = w.launch.over || call.Name != "execve" || call.Args[1] != w.launch.argv && call.Args[1] != w.launch.argv-word
	return !w.launch.over
}

// Close lets go of the command's files.
func (w *Watcher) Close() {
	w.cwdLinks.close()
	w.fdLinks.close()
	if w.root >= 0 {
		_ = unix.Close(w.root)
	}
}
