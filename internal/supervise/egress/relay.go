package egress

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// newBuffer returns a large one for speed, unless many connections may each want two.
func (g *Gateway) newBuffer() []byte {
	if g.connections.Load() > crowd {
		return make([]byte, 2<<10)
	}
	return make([]byte, 32<<10)
}

// A stream is a connection of which one direction can end first.
type stream interface {
	net.Conn
	CloseWrite() error
}

// An outlet is a stream, and the connection that it runs over.
type outlet struct {
	stream
	tcp *net.TCPConn
}

// relay copies both ways until both have ended. Nothing goes out unless admit says so.
func (p *passage) relay(inner *net.TCPConn, outer outlet, meter *event.Meter, admit func() bool) {
	abort := func() {
		reset(inner)
		reset(outer.tcp)
	}
	p.both(inner, outer.tcp, func() {
		if !admit() || !p.pour(outer.stream, inner, &meter.Sent) {
			abort()
		}
	}, func() {
		if !p.pour(inner, outer.stream, &meter.Received) {
			abort()
		}
	})
}

// both runs the two directions of a connection.
func (p *passage) both(inner, outer *net.TCPConn, send, receive func()) {
	done := make(chan struct{}, 2)
	go func() {
		send()
		p.sent()
		done <- struct{}{}
	}()
	go func() {
		receive()
		done <- struct{}{}
	}()
	// Nobody reads a side that has ended, so nobody would hear that it is gone for good.
	<-done
	for check := time.Tick(10 * time.Second); ; {
		select {
		case <-done:
			return
		case <-check:
			if !isConnected(inner) && !isReadable(outer) || !isConnected(outer) && !isReadable(inner) {
				_, _ = inner.Close(), outer.Close()
			}
		}
	}
}

func isConnected(conn *net.TCPConn) bool {
	return inspect(conn, func(fd int) bool {
		_, err := unix.Getpeername(fd)
		return err == nil
	})
}

// errWrite ends one direction only: the other side may still have its last words on the way.
var errWrite = errors.New("the other side takes no more")

// pour copies until from ends, and passes that on. It reports false if from broke instead.
func (g *Gateway) pour(to stream, from io.Reader, count *atomic.Int64) bool {
	var buffer []byte
	for {
		n, err := g.pipes.move(to, from)
		if errors.Is(err, errors.ErrUnsupported) {
			if buffer == nil {
				buffer = g.newBuffer()
			}
			if n, err = from.Read(buffer); n > 0 {
				if _, writeErr := to.Write(buffer[:n]); writeErr != nil {
					err = errWrite
				}
			}
		}
		switch count.Add(int64(n)); {
		case errors.Is(err, io.EOF):
			_ = to.CloseWrite() // the other direction meets the same error
			return true
		case err != nil:
			return errors.Is(err, errWrite)
		}
	}
}
