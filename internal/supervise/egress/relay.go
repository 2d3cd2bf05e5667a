package egress

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"cordon/internal/base/event"
)

const (
	smallBuffer = 2 << 10
	largeBuffer = 32 << 10
)

// newBuffer returns a buffer for copying. It is a large one for speed, unless many connections may each want two.
func (g *Gateway) newBuffer() []byte {
	if g.openConnections.Load() > manyConnections {
		return make([]byte, smallBuffer)
	}
	return make([]byte, largeBuffer)
}

// relay copies bytes between a socket of the command's and one outside, until both directions have ended.
// It calls maySend first, and lets nothing out unless that returns true. Bytes can come in meanwhile.
func (c *connection) relay(inner *net.TCPConn, outer outerConn, meter *event.Meter, maySend func() bool) {
	send := func() bool { return maySend() && c.copyStream(outer.stream, inner, &meter.Sent) }
	receive := func() bool { return c.copyStream(inner, outer.stream, &meter.Received) }
	c.runBothDirections(inner, outer.tcp, send, receive)
}

// runBothDirections runs send and receive at the same time, and waits for both.
// If either returns false, it resets both sockets.
func (c *connection) runBothDirections(inner, outer *net.TCPConn, send, receive func() bool) {
	done := make(chan struct{}, 2)
	abort := func() {
		reset(inner)
		reset(outer)
	}
	go func() {
		if !send() {
			abort()
		}
		c.doneSending()
		done <- struct{}{}
	}()
	go func() {
		if !receive() {
			abort()
		}
		done <- struct{}{}
	}()
	<-done

	// One direction has ended, so nothing reads from that side any more, and nothing would notice that its peer is
	// gone altogether. The other direction could then wait for ever.
	isAbandoned := func(side, other *net.TCPConn) bool { return !isConnected(side) && !isReadable(other) }
	check := time.Tick(10 * time.Second)
	for {
		select {
		case <-done:
			return
		case <-check:
			if isAbandoned(inner, outer) || isAbandoned(outer, inner) {
				_ = inner.Close()
				_ = outer.Close()
			}
		}
	}
}

// errWrite says that the receiver takes no more bytes. That ends only this direction, because what the receiver sent
// last may still be on its way in the other.
var errWrite = errors.New("the other side takes no more")

// copyStream copies until from ends, and then half-closes to. It adds the bytes to count.
// It returns false if reading has failed.
func (g *Gateway) copyStream(to stream, from io.Reader, count *atomic.Int64) bool {
	var buffer []byte // A connection that is only ever spliced needs none.
	for {
		n, err := g.pipes.splice(to, from)
		if errors.Is(err, errors.ErrUnsupported) {
			if buffer == nil {
				buffer = g.newBuffer()
			}
			n, err = copyOnce(to, from, buffer)
		}
		count.Add(int64(n))
		if errors.Is(err, io.EOF) {
			_ = to.CloseWrite() // If this fails, the other direction meets the same error.
			return true
		}
		if err != nil {
			return errors.Is(err, errWrite)
		}
	}
}

// copyOnce reads once, and writes what it has read.
func copyOnce(to io.Writer, from io.Reader, buffer []byte) (int, error) {
	n, readErr := from.Read(buffer)
	if n > 0 {
		if _, err := to.Write(buffer[:n]); err != nil {
			return n, errWrite
		}
	}
	return n, readErr
}
