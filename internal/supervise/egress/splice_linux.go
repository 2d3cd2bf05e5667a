package egress

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// All the pipes together stay far below what the kernel lets one user's pipes hold, which is usually 64 MiB.
const (
	maxPipes = 16
	pipeSize = 1 << 20
)

// A pipePool moves bytes between TCP sockets with splice(2), which needs a pipe between the two.
//
// io.Copy splices too, but does not serve here. It hangs for good at a byte of TCP urgent data. It also holds a pipe
// for each direction of each connection, even an idle one. A few dozen connections would so use up the user's quota
// of pipe memory, and every new pipe of the user's would be tiny. Here a connection has a pipe only while bytes are
// in it.
type pipePool struct {
	mu   sync.Mutex
	idle []pipe
	// open counts the idle pipes and those in use.
	open int
}

type pipe struct{ readEnd, writeEnd int }

// take returns an empty pipe, and false if there is none to be had.
func (pool *pipePool) take() (pipe, bool) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if last := len(pool.idle) - 1; last >= 0 {
		p := pool.idle[last]
		pool.idle = pool.idle[:last]
		return p, true
	}
	var ends [2]int
	if pool.open == maxPipes || unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return pipe{}, false
	}
	pool.open++
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeSize) // A small pipe is only slower.
	return pipe{readEnd: ends[0], writeEnd: ends[1]}, true
}

// giveBack takes back a pipe, which must be empty.
func (pool *pipePool) giveBack(p pipe) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.idle = append(pool.idle, p)
}

// discard closes a pipe that must not be used again.
func (pool *pipePool) discard(p pipe) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	_ = unix.Close(p.readEnd)
	_ = unix.Close(p.writeEnd)
	pool.open--
}

// close closes the pipes. None may be in use.
func (pool *pipePool) close() {
	for _, p := range pool.idle {
		pool.discard(p)
	}
	pool.idle = nil
}

// splice waits for bytes from one socket, and passes them on to the other. At the end of the stream it returns
// [io.EOF]. After [errors.ErrUnsupported] the caller must copy the next bytes itself, and may then try again.
func (pool *pipePool) splice(to io.Writer, from io.Reader) (int, error) {
	toTCP, toIsTCP := to.(*net.TCPConn)
	fromTCP, fromIsTCP := from.(*net.TCPConn)
	if !toIsTCP || !fromIsTCP {
		return 0, errors.ErrUnsupported
	}
	source, err := fromTCP.SyscallConn()
	if err != nil {
		return 0, err
	}
	sink, err := toTCP.SyscallConn()
	if err != nil {
		return 0, err
	}

	p, filled, err := pool.fill(source)
	if err != nil {
		return 0, err
	}
	if drained := p.drain(sink, filled); drained < filled {
		pool.discard(p) // The bytes that are left in it must not reach another connection.
		return drained, errWrite
	}
	pool.giveBack(p)
	return filled, nil
}

// fill waits until a socket has bytes, and returns a pipe that holds some. It holds no pipe while it waits.
func (pool *pipePool) fill(source syscall.RawConn) (p pipe, filled int, err error) {
	waitErr := source.Read(func(socket uintptr) (isDone bool) {
		p, filled, err = pool.tryFill(int(socket))
		return !errors.Is(err, unix.EAGAIN)
	})
	if waitErr != nil {
		return pipe{}, 0, waitErr
	}
	return p, filled, err
}

// tryFill is like fill, but returns EAGAIN instead of waiting.
func (pool *pipePool) tryFill(socket int) (pipe, int, error) {
	p, ok := pool.take()
	if !ok {
		return pipe{}, 0, errors.ErrUnsupported
	}
	filled, err := spliceOnce(socket, p.writeEnd, pipeSize)
	if filled > 0 {
		return p, filled, nil
	}
	pool.giveBack(p)
	switch {
	case err == nil:
		return pipe{}, 0, io.EOF
	case errors.Is(err, unix.EAGAIN) && isAtUrgentMark(socket):
		return pipe{}, 0, errors.ErrUnsupported
	default:
		return pipe{}, 0, err
	}
}

// drain sends the size bytes in the pipe to a socket. It returns how many it has sent, which is fewer after an error.
func (p pipe) drain(sink syscall.RawConn, size int) (drained int) {
	_ = sink.Write(func(socket uintptr) (isDone bool) {
		for drained < size {
			n, err := spliceOnce(p.readEnd, int(socket), size-drained)
			if n == 0 {
				return !errors.Is(err, unix.EAGAIN)
			}
			drained += n
		}
		return true
	})
	return drained
}

// isAtUrgentMark reports whether the socket's next byte is urgent data. splice stops there, and only read gets past.
func isAtUrgentMark(socket int) bool {
	atMark, err := unix.IoctlGetUint32(socket, unix.SIOCATMARK)
	return err == nil && atMark != 0
}

// spliceOnce moves up to size bytes without waiting. After an error it has moved none.
func spliceOnce(from, to, size int) (int, error) {
	for {
		n, err := unix.Splice(from, nil, to, nil, size, unix.SPLICE_F_NONBLOCK)
		if !errors.Is(err, unix.EINTR) {
			return int(max(n, 0)), err
		}
	}
}
