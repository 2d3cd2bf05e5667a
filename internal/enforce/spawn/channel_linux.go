package spawn

import (
	"errors"
	"fmt"
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file is the supervisor's side of the protocol in protocol_linux.go.

// send passes a request to the children. It ignores that they are gone:
// a child that has failed has left its reason in the channel, and the next await returns that.
func (t *Tree) send(r request) error {
	err := unix.Send(t.channel, bytesOf(&r), unix.MSG_NOSIGNAL)
	if err != nil && !errors.Is(err, unix.EPIPE) && !errors.Is(err, unix.ECONNRESET) {
		return fmt.Errorf("cannot reach pid 1: %w", err)
	}
	return nil
}

// await waits for one kind of report during the set-up, and also returns the sender's pid.
func (t *Tree) await(kind reportKind) (report, int, error) {
	for {
		r, sender, err := t.receive()
		switch {
		case err == nil && r.kind == reportStatus && r.value&0xff == stoppedStatus:
			continue // The job was stopped during the set-up, which goes on once it is continued.
		case errors.Is(err, io.EOF), err == nil && r.kind == reportStatus:
			return r, 0, errors.New("the sandbox was killed during set-up")
		case err != nil || r.kind == kind:
			return r, sender, err
		case r.kind == reportInit:
			continue // receive has noted the pid.
		case r.kind == reportStepFailed:
			return r, 0, t.stepError(r)
		default:
			return r, 0, fmt.Errorf("cannot start the sandbox's processes: %w", unix.Errno(r.value))
		}
	}
}

func (t *Tree) stepError(r report) *StepError {
	return &StepError{Step: t.arena.step(r.step), Errno: unix.Errno(r.value)}
}

// receive waits for the next report. It returns [io.EOF] once no child has the channel open.
func (t *Tree) receive() (r report, sender int, err error) {
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	for {
		n, controlLen, _, _, err := unix.Recvmsg(t.channel, bytesOf(&r), control, 0)
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ECONNRESET):
			continue // A reset only says that init left a request unread. Its reports follow.
		case err != nil:
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		case n == 0:
			return r, 0, io.EOF
		}
		sender, err := senderOf(control[:controlLen])
		if err != nil {
			return r, 0, fmt.Errorf("cannot hear from pid 1: %w", err)
		}
		if r.kind == reportInit {
			t.init = sender
		}
		return r, sender, nil
	}
}

func senderOf(control []byte) (pid int, err error) {
	header, data, _, err := unix.ParseOneSocketControlMessage(control)
	if err != nil {
		return 0, err
	}
	credentials, err := unix.ParseUnixCredentials(&unix.SocketControlMessage{Header: header, Data: data})
	if err != nil {
		return 0, err
	}
	return int(credentials.Pid), nil
}

// ReceiveDescriptor gets what [SendDescriptor] sends. It returns -1 if the other end was closed without sending one.
func ReceiveDescriptor(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, controlLen, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, unix.EINTR):
		return ReceiveDescriptor(socket)
	case err == nil && n == 0, errors.Is(err, unix.ECONNRESET):
		return -1, nil
	case err != nil:
		return -1, err
	case controlLen == 0:
		return -1, unix.EMFILE // The kernel drops a descriptor for which this process has no room.
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	if err != nil {
		return -1, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return -1, err
	}
	return fds[0], nil
}

func bytesOf[T report | request](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}
