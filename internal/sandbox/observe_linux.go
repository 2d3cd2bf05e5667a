package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/guarantee"
	"cordon/internal/ledger"
	"cordon/internal/mediate"
	"cordon/internal/policy"
	"cordon/internal/protect"
	"cordon/internal/watch"
	"cordon/seccomp"
)

// errNoListener means that the command still waits at its execve.
var errNoListener = errors.New("cannot receive the seccomp listener")

// An observer keeps the ledger and the guard of a run, on goroutines of its own.
type observer struct {
	ledger  *ledger.Ledger
	guard   *protect.Guard
	view    view
	gateway *gateway
	// listens is set if there is a listener, and steers if that can lead a connection to the gateway. They too may be read after end.
	listens, steers bool
	// level is how much was watched. Like ledger, it may be read after end.
	level policy.Watch
	// ready says whether the command may start.
	ready   chan error
	failed  chan error
	stop    chan struct{}
	running sync.WaitGroup
	end     func()
}

// observe starts before the command, so that reading its command line delays nothing.
func (b *box) observe(spec *policy.Spec, argv []string, filter *seccomp.Filter) *observer {
	o := &observer{ledger: ledger.New(spec), ready: make(chan error, 1), failed: make(chan error, 2), stop: make(chan struct{})}
	o.guard, o.gateway, o.view = protect.New(spec), b.gateway, view{-1, -1}
	o.ledger.Explain = b.hooks.Explain
	reaper := b.tree.First()
	b.limiter.hearRefusals(o.ledger, &o.gateway.Traffic)
	o.end = sync.OnceFunc(func() {
		close(o.stop)
		o.running.Wait()
		o.view.close()
	})
	o.work(func() error {
		o.ledger.Started(argv)
		if program, visible := lookUp(spec, argv[0]); visible {
			o.ledger.Ran(program)
		}
		listener, err := o.receive(b.handover, spec)
		if listener >= 0 {
			defer unix.Close(listener)
		}
		if err != nil {
			return err
		}
		o.work(func() error { return patrol(o.guard, o.stop) })
		if listener < 0 {
			return nil
		}
		o.listens, o.level = true, spec.Watch
		closesSockets := b.caller.landlockABI >= guarantee.ABIUnixSockets
		var mediator *mediate.Mediator
		if spec.Moved != nil {
			mediator = mediate.New(mediate.Run{
				Spec: spec, Ledger: o.ledger, Gateway: o.gateway.Gateway, Reaper: reaper, Session: b.session.Session, KernelClosesUnixSockets: closesSockets,
			})
			defer mediator.Close()
		}
		if o.steers = spec.Network.IsOpen() && (mediator != nil || watch.CanSteer()); o.steers {
			o.gateway.CanSteer()
		}
		watcher := watch.New(o.ledger, o.guard, o.gateway.Gateway, mediator, o.level, closesSockets)
		defer watcher.Close()
		return filter.Listen(listener, watcher.Observe)
	})
	return o
}

// receive takes what the children hand over, and says on ready whether the command may start. The listener is -1 if there is none.
func (o *observer) receive(handover int, spec *policy.Spec) (listener int, err error) {
	if spec.Moved == nil {
		if err = o.view.receive(handover); err != nil {
			err = fmt.Errorf("cannot receive the command's view: %w", err)
		}
		if o.ready <- err; err != nil {
			return -1, err
		}
		o.guard.KeepCovered(o.view.root, o.view.cover)
	}
	if listener, err = receiveDescriptor(handover); err != nil {
		err = fmt.Errorf("%w: %w", errNoListener, err)
	}
	if spec.Moved != nil {
		err = cmp.Or(err, spec.CheckUnguarded(listener >= 0 && spec.Watch >= policy.WatchFull, listener >= 0))
		o.ready <- err
	}
	return listener, err
}

func (o *observer) work(job func() error) {
	o.running.Go(func() {
		if err := job(); err != nil {
			o.failed <- err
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
	o.ledger.Crossed(&o.gateway.Traffic)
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
		slices.ContainsFunc(result.Summary.Denials, func(d ledger.Denial) bool { return d.Kind == ledger.KindCommand }) {
		result.ExitCode = ExitNotExecutable
	}
	return err
}
