package sandbox

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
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
	// steers is set if the watch can lead a connection to the gateway. It too may be read after end.
	steers bool
	// level is how much was watched. Like ledger, it may be read after end.
	level policy.Watch
	// ready says whether the guard has the view, without which the command must not start.
	ready   chan error
	failed  chan error
	stop    chan struct{}
	running sync.WaitGroup
	end     func()
}

// observe starts before the command, so that reading its command line delays nothing.
func (b *Sandbox) observe(spec *policy.Spec, argv []string, filter *seccomp.Filter) *observer {
	o := &observer{ledger: ledger.New(spec), ready: make(chan error, 1), failed: make(chan error, 2), stop: make(chan struct{})}
	o.guard, o.gateway = protect.New(spec), b.gateway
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
		err := o.view.receive(b.handover)
		if o.ready <- err; err != nil {
			return nil
		}
		listener, err := receiveDescriptor(b.handover)
		if err != nil {
			return fmt.Errorf("%w: %w", errNoListener, err)
		}
		o.guard.KeepCovered(o.view.root, o.view.cover)
		o.work(func() error { return patrol(o.guard, o.stop) })
		if listener < 0 {
			return nil
		}
		defer unix.Close(listener)
		o.level = spec.Watch
		if o.steers = spec.Network.IsOpen() && watch.CanSteer(); o.steers {
			o.gateway.CanSteer()
		}
		watcher := watch.New(o.ledger, o.guard, o.gateway.Gateway, o.level, b.caller.landlockABI >= abiUnixSockets)
		defer watcher.Close()
		return filter.Listen(listener, watcher.Observe)
	})
	return o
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
	return err
}
