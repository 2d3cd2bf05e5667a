package egress

import (
	"errors"
	"io"
	"net"
	"sync"

	"golang.org/x/sys/unix"
)

// Together these stay far below what the kernel lets one user's pipes hold.
const maxPipes, pipeSize = 16, 1 << 20

// pipes move bytes between sockets inside the kernel. A connection has one only
// while bytes are in it, where io.Copy would keep one for each direction of each.
type pipes struct {
	mu   sync.Mutex
	idle [][2]int
	made int
}

func (ps *pipes) take() (pipe [2]int, ok bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if last := len(ps.idle) - 1; last >= 0 {
		pipe, ps.idle = ps.idle[last], ps.idle[:last]
		return pipe, true
	}
	if ps.made == maxPipes || unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return pipe, false
	}
	ps.made++
	_, _ = unix.FcntlInt(uintptr(pipe[0]), unix.F_SETPIPE_SZ, pipeSize) // a small one is only slower
	return pipe, true
}

func (ps *pipes) giveBack(pipe [2]int, isEmpty bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if isEmpty {
		ps.idle = append(ps.idle, pipe)
		return
	}
	_, _ = unix.Close(pipe[0]), unix.Close(pipe[1])
	ps.made--
}

func (ps *pipes) close() {
	for _, pipe := range ps.idle {
		ps.giveBack(pipe, false)
	}
	ps.idle = nil
}

// move waits for bytes and passes them on. After [errors.ErrUnsupported] it is for the caller to copy some.
func (ps *pipes) move(to io.Writer, from io.Reader) (int, error) {
	toTCP, isTCP := to.(*net.TCPConn)
	fromTCP, alsoTCP := from.(*net.TCPConn)
	if !isTCP || !alsoTCP {
		return 0, errors.ErrUnsupported
	}
	source, sourceErr := fromTCP.SyscallConn()
	sink, sinkErr := toTCP.SyscallConn()
	if err := errors.Join(sourceErr, sinkErr); err != nil {
		return 0, err
	}

	var pipe [2]int
	var filled, left int
	var err error
	if waitErr := source.Read(func(fd uintptr) bool {
		var ok bool
		if pipe, ok = ps.take(); !ok {
			err = errors.ErrUnsupported
			return true
		}
		if filled, err = splice(int(fd), pipe[1], pipeSize); filled == 0 {
			ps.giveBack(pipe, true)
		}
		if errors.Is(err, unix.EAGAIN) && isAtUrgentMark(int(fd)) {
			err = errors.ErrUnsupported
		}
		return !errors.Is(err, unix.EAGAIN)
	}); waitErr != nil {
		return 0, waitErr
	}
	if left = filled; filled == 0 {
		if err == nil {
			err = io.EOF
		}
		return 0, err
	}

	_ = sink.Write(func(fd uintptr) bool { // what is left tells of a failure
		for n := 1; left > 0 && n > 0; left -= n {
			n, err = splice(pipe[0], int(fd), left)
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	if ps.giveBack(pipe, left == 0); left > 0 {
		return filled - left, errWrite
	}
	return filled, nil
}

// isAtUrgentMark reports whether the next byte is out of band, which only a read gets past.
func isAtUrgentMark(socket int) bool {
	at, err := unix.IoctlGetUint32(socket, unix.SIOCATMARK)
	return err == nil && at != 0
}

func splice(from, to, most int) (int, error) {
	for {
		n, err := unix.Splice(from, nil, to, nil, most, unix.SPLICE_F_NONBLOCK)
		if !errors.Is(err, unix.EINTR) {
			return int(max(n, 0)), err
		}
	}
}
