package spawn

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Tree is the supervisor's handle on pid 1 and everything under it.
type Tree struct {
	child   *child
	channel int
	helper  int
	init    int
	command int
}

// Start begins to carry out plan. The caller must go on to [Tree.Started] and
// end with [Tree.Close].
//
// The tree dies with the calling thread. Go ends a thread only when a goroutine
// exits while locked to it, which nothing in cordon does.
func Start(plan *Plan) (*Tree, error) {
	c, err := newChild(plan)
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot make a channel to pid 1: %w", err)
	}
	defer unix.Close(pair[1])
	if err := unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make a channel to pid 1: %w", err), unix.Close(pair[0]))
	}
	c.channel = uintptr(pair[1])

	// Go raised the open-files limit at start, and puts the caller's back only
	// on the way to its own execve. This one fails, having done so.
	_ = syscall.Exec("", nil, nil)

	helper, errno := c.fork()
	if errno != 0 {
		return nil, errors.Join(fmt.Errorf("cannot fork: %w", errno), unix.Close(pair[0]))
	}
	return &Tree{child: c, channel: pair[0], helper: int(helper)}, nil
}

// Started waits until every step is done. After an error, usually a
// [*StepError], the command has not started and will not.
func (t *Tree) Started() error {
	for {
		r, sender, err := t.receive()
		switch {
		case errors.Is(err, io.EOF), err == nil && r.kind == reportStatus:
			return errors.New("the sandbox was killed during set-up")
		case err != nil:
			return err
		case r.kind == reportInit:
			t.init = sender
		case r.kind == reportStarted:
			t.command = sender
			return nil
		case r.kind == reportStepFailed:
			return &StepError{Step: t.child.stages[r.stage][r.step], Errno: unix.Errno(r.value)}
		default:
			return fmt.Errorf("cannot fork: %w", unix.Errno(r.value))
		}
	}
}

// Command is the command's pid outside the sandbox.
func (t *Tree) Command() int { return t.command }

// Next waits for the command to stop or end. It returns an [*ExecError] if the
// command could not be executed, and [io.EOF] once no process is left.
func (t *Tree) Next() (unix.WaitStatus, error) {
	r, _, err := t.receive()
	if err == nil && r.kind == reportExecFailed {
		return 0, &ExecError{Errno: unix.Errno(r.value)}
	}
	return unix.WaitStatus(r.value), err
}

func (t *Tree) receive() (r report, sender int, err error) {
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	for {
		n, controlLen, _, _, err := unix.Recvmsg(t.channel, bytesOf(&r), control, 0)
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ECONNRESET):
			// A reset only says that pid 1 left a request unread. Its reports follow.
			continue
		case err != nil:
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		case n == 0:
			return r, 0, io.EOF
		}
		header, data, _, err := unix.ParseOneSocketControlMessage(control[:controlLen])
		if err != nil {
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		}
		credentials, err := unix.ParseUnixCredentials(&unix.SocketControlMessage{Header: header, Data: data})
		if err != nil {
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		}
		return r, int(credentials.Pid), nil
	}
}

// Relay passes on a signal that cordon received, unless the command got it too.
func (t *Tree) Relay(signal unix.Signal) { t.ask(request{requestRelay, signal}) }

// SignalAll sends signal to every process in the tree.
func (t *Tree) SignalAll(signal unix.Signal) { t.ask(request{requestSignalAll, signal}) }

func (t *Tree) ask(r request) {
	// A pid 1 that is gone or not listening must not hold up Kill.
	_ = unix.Send(t.channel, bytesOf(&r), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// ContinueOnReport has the kernel continue this process, should it be stopped,
// whenever pid 1 has something to report.
func (t *Tree) ContinueOnReport() error {
	for _, setting := range [][2]int{{unix.F_SETOWN, unix.Getpid()}, {unix.F_SETSIG, int(unix.SIGCONT)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(uintptr(t.channel), setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// Kill ends every process in the tree.
func (t *Tree) Kill() {
	if t.init != 0 {
		// pid 1 is our child and not yet reaped, so the pid is its own and this cannot fail.
		_ = unix.Kill(t.init, unix.SIGKILL)
	}
}

// Close kills what is left and waits until it is gone. It returns the peak
// resident size of the largest process, in bytes.
func (t *Tree) Close() (peakMemory int64, err error) {
	t.Kill()
	err = unix.Close(t.channel)
	var usage unix.Rusage
	for _, pid := range []int{t.helper, t.init} {
		for waiting := pid != 0; waiting; {
			_, waitErr := unix.Wait4(pid, nil, 0, &usage)
			if waiting = errors.Is(waitErr, unix.EINTR); !waiting {
				err = errors.Join(err, waitErr)
			}
		}
	}
	return usage.Maxrss * 1024, err
}

func bytesOf[T report | request](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}
