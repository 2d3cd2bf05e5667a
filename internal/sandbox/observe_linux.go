package sandbox

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
	"cordon/internal/watch"
	"cordon/seccomp"
)

// errNoListener means that the command still waits at its execve.
var errNoListener = errors.New("cannot receive the seccomp listener")

// An observer keeps the ledger of a run, on a goroutine of its own.
type observer struct {
	ledger *ledger.Ledger
	// level is how much was watched. Like ledger, it may be read once done is closed.
	level  policy.Watch
	failed chan error
	done   chan struct{}
}

// observe starts before the command, so that reading its command line delays nothing.
func (b *Sandbox) observe(spec *policy.Spec, argv []string, filter *seccomp.Filter) *observer {
	o := &observer{ledger: ledger.New(spec), failed: make(chan error, 1), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		o.ledger.Started(argv)
		if program, visible := lookUp(spec, argv[0]); visible {
			o.ledger.Ran(program)
		}
		listener, err := receiveDescriptor(b.handover)
		if listener >= 0 {
			defer unix.Close(listener)
			o.level = spec.Watch
			watcher := watch.New(o.ledger, o.level, b.caller.landlockABI >= abiUnixSockets)
			defer watcher.Close()
			err = filter.Listen(listener, watcher.Observe)
		}
		if err != nil {
			o.failed <- err
		}
	}()
	return o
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
		return -1, fmt.Errorf("%w: %w", errNoListener, err)
	}
	return fds[0], nil
}

// report waits for the last process's calls, so it comes after the tree's end.
func (o *observer) report(result *Result, s *supervisor, argv []string) {
	<-o.done
	if s.timedOut {
		o.ledger.TimedOut(argv)
	}
	for _, other := range s.outlived {
		o.ledger.Outlived(other)
	}
	result.Summary, result.Watched = o.ledger.Summary(o.level >= policy.WatchFull, result.ExitCode != 0), o.level != policy.WatchOff
}
