package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A passage is one connection to the gateway.
type passage struct {
	*Gateway
	client *net.TCPConn
	// early is what has been read from the client, and not yet used.
	early []byte
	argv  []string
	// sent says that nothing more of the command's is to be passed on.
	sent func()
}

// accept serves a listener's connections until the run ends, or it is closed.
func (g *Gateway) accept(listener *net.TCPListener, serve func(*passage)) {
	g.senders.Add(1)
	g.workers.Go(func() {
		defer g.senders.Done()
		defer func() { _ = listener.Close() }()
		defer context.AfterFunc(g.ending, func() { _ = listener.SetDeadline(time.Now()) })()
		for g.running.Err() == nil {
			client, err := listener.AcceptTCP()
			switch late := errors.Is(err, os.ErrDeadlineExceeded); {
			case err == nil:
				if g.start(client, serve); g.ending.Err() != nil {
					_ = listener.SetDeadline(time.Now())
				}
			case late && isReadable(listener): // a command may connect, write and exit all at once
				_ = listener.SetDeadline(time.Now().Add(10 * time.Millisecond))
			case late || errors.Is(err, net.ErrClosed):
				return
			default: // out of descriptors
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
}

func (g *Gateway) start(client *net.TCPConn, serve func(*passage)) {
	p := &passage{Gateway: g, client: client, sent: sync.OnceFunc(g.senders.Done)}
	open := g.connections.Add(1)
	if open == crowd {
		debug.SetMemoryLimit(memoryGoal) // or the garbage of TLS handshakes would double the heap
	}
	if open > maxConnections {
		g.connections.Add(-1)
		p.exceeded(policy.Destination{}, fmt.Sprintf("more than %d connections were open", maxConnections))
		reset(client)
		return
	}
	g.senders.Add(1)
	g.workers.Go(func() {
		defer g.connections.Add(-1)
		defer p.sent()
		defer g.closeAtEnd(client)()
		serve(p)
	})
}

// exceeded records that a connection passed one of the gateway's own limits.
func (p *passage) exceeded(to policy.Destination, limit string) {
	if to == (policy.Destination{}) {
		to = policy.Destination{Host: policy.HostAt(p.network.Gateway), Port: policy.PortProxy}
	}
	p.Traffic.Refuse("tcp", event.Refusal{Argv: p.argv, To: to, Reason: event.ReasonLimit, Rule: policy.Origin{Source: "default"}, Detail: limit})
}

// unreadable records why a greeting could not be read, unless the client merely left.
func (p *passage) unreadable(to policy.Destination, what string, err error) {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		p.exceeded(to, fmt.Sprintf("%s took more than %v", what, greetingTime))
	case errors.Is(err, errTooLarge), errors.Is(err, errMalformed):
		p.exceeded(to, what+" is "+err.Error())
	}
}

var (
	errTooLarge  = errors.New("too large")
	errMalformed = errors.New("malformed")
)

// Read goes on where the last reader of the client left off.
func (p *passage) Read(buffer []byte) (int, error) {
	if len(p.early) == 0 {
		return p.client.Read(buffer)
	}
	n := copy(buffer, p.early)
	if p.early = p.early[n:]; len(p.early) == 0 {
		p.early = nil
	}
	return n, nil
}

// peek returns the client's next n bytes, and leaves them to be read.
func (p *passage) peek(n int) ([]byte, error) {
	for len(p.early) < n {
		p.early = slices.Grow(p.early, 2<<10)
		size, err := p.client.Read(p.early[len(p.early):cap(p.early)])
		if err != nil {
			return nil, err
		}
		p.early = p.early[:len(p.early)+size]
	}
	return p.early[:n], nil
}

// allowFor limits the time for what is read and written next. Zero lifts the limit.
func (p *passage) allowFor(limit time.Duration) {
	var deadline time.Time
	if limit != 0 {
		deadline = time.Now().Add(limit)
	}
	_ = p.client.SetDeadline(deadline) // it fails only once the connection has
}

// reset ends a connection so that the other side sees a failure, and not an empty reply.
func reset(conn *net.TCPConn) {
	_, _ = conn.SetLinger(0), conn.Close()
}

// A socket is a connection or a listener.
type socket interface {
	SyscallConn() (syscall.RawConn, error)
}

// inspect asks something of a socket's descriptor. The answer for a closed one is false.
func inspect(s socket, ask func(fd int) bool) (answer bool) {
	if raw, err := s.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { answer = ask(int(fd)) })
	}
	return answer
}

func isReadable(s socket) bool {
	return inspect(s, func(fd int) bool {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return n > 0 || err != nil
	})
}
