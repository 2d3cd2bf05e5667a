package run

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/supervise/emulate"
	"cordon/internal/supervise/guard"
	"cordon/internal/supervise/watch"
	"cordon/seccomp"
)

// An observer keeps the ledger and the guard of a run.
type observer struct {
	ledger  *recorder.Recorder
	guard   *guard.Guard
	view    view
	gateway *gateway
	// listener is -1 if there is none. steers is set if it can lead a connection to the gateway.
	listener int
	steers   bool
	// level is how much is watched.
	level policy.Watch
	// halt is told of a failure on one of its goroutines.
	halt    func(error)
	stop    chan struct{}
	running sync.WaitGroup
	// end waits for those. The ledger may be read after it.
	end func()
}

// newObserver takes stock, while pid 1 builds the walls.
func (b *box) newObserver(spec *policy.View, argv []string, halt func(error)) *observer {
	store := b.newStore(spec)
	o := &observer{
		ledger: recorder.New(spec), guard: guard.New(spec, store), view: view{-1, -1}, gateway: b.gateway, listener: -1, halt: halt, stop: make(chan struct{}),
	}
	o.end = sync.OnceFunc(func() {
		close(o.stop)
		o.running.Wait()
		o.view.close()
	})
	o.ledger.UseStore(store)
	if b.hooks.Explain != nil {
		o.ledger.Explain = func(d event.Denial) string { return b.hooks.Explain(d, spec) }
	}
	b.limiter.hearRefusals(o.ledger, &o.gateway.Traffic)
	o.ledger.Started(argv)
	if program, visible := lookUp(spec, argv[0]); visible {
		o.ledger.Ran(program)
	}
	return o
}

// observe takes what the children hand over, and listens. After an error the command must not start.
func (b *box) observe(spec *policy.View, filter *seccomp.Filter) (err error) {
	o, isReduced := b.observer, !spec.HasMounts
	if !isReduced {
		if err := o.view.receive(b.handover); err != nil {
			return fmt.Errorf("cannot receive the command's view: %w", err)
		}
		o.guard.KeepCovered(o.view.root, o.view.cover)
	}
	if o.listener, err = receiveDescriptor(b.handover); err != nil {
		return fmt.Errorf("cannot receive the seccomp listener: %w", err)
	}
	if o.listener >= 0 {
		b.listen(spec, filter)
	}
	if isReduced {
		return spec.CheckUnguarded(o.level >= policy.WatchFull, o.listener >= 0)
	}
	return nil
}

func (b *box) listen(spec *policy.View, filter *seccomp.Filter) {
	o := b.observer
	watched := watch.Run{
		View: spec, Sink: o.ledger, Guard: o.guard, Gateway: o.gateway.Gateway, Filter: filter, Listener: o.listener,
		KernelClosesUnixSockets: b.caller.landlockABI >= guarantee.ABIUnixSockets,
	}
	if !spec.HasMounts {
		watched.Host = &emulate.Host{Reaper: b.tree.First(), Session: b.session.Session}
	}
	o.level, o.steers = spec.Watch, watched.Steers()
	o.work(func() error { return watch.Serve(watched) })
}

func (o *observer) work(job func() error) {
	o.running.Go(func() {
		if err := job(); err != nil {
			o.halt(err)
		}
	})
}

// receiveDescriptor returns -1 if the other end was closed without sending one.
func receiveDescriptor(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, controlLen, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receiveDescriptor(socket)
	}
	if err == nil && n == 0 || errors.Is(err, unix.ECONNRESET) {
		return -1, nil
	}
	if err == nil && controlLen == 0 {
		err = unix.EMFILE // the kernel drops what there is no room for
	}
	var messages []unix.SocketControlMessage
	if err == nil {
		messages, err = unix.ParseSocketControlMessage(control[:controlLen])
	}
	var fds []int
	if err == nil {
		fds, err = unix.ParseUnixRights(&messages[0])
	}
	if err != nil {
		return -1, err
	}
	return fds[0], nil
}

// report waits for the last process's calls, so it comes after the tree's end.
func (o *observer) report(result *Result, s *supervisor, limits *limiter, argv []string) error {
	o.end()
	findings, err := o.guard.Finish()
	o.gateway.close()
	o.ledger.AddTraffic(o.gateway.Traffic.Report())
	if err != nil {
		result.ExitCode, result.Limit = exitSignalBase+int(unix.SIGKILL), "protection"
	}
	for _, finding := range findings {
		o.ledger.Found(finding)
	}
	limits.report(result, o.ledger, argv)
	if s.timedOut {
		o.ledger.TimedOut(argv)
	}
	for _, other := range s.outlived {
		o.ledger.Outlived(other)
	}
	result.Summary, result.Watched = o.ledger.Summary(o.level >= policy.WatchFull, result.ExitCode != 0), o.level != policy.WatchOff
	if result.ExitCode != 0 && result.Limit == "" && result.Signal == 0 &&
		slices.ContainsFunc(result.Summary.Denials, func(d event.Denial) bool { return d.Kind == event.KindCommand }) {
		result.ExitCode = ExitNotExecutable
	}
	return err
}
