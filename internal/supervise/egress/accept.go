package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"cordon/internal/base/policy"
)

// accept serves each of a listener's connections on a goroutine of its own, until the gateway or the listener is
// closed. It returns at once.
func (g *Gateway) accept(listener *net.TCPListener, serve func(*connection)) {
	g.senders.Add(1)
	g.workers.Go(func() {
		defer g.senders.Done()
		defer func() { _ = listener.Close() }()
		g.acceptLoop(listener, serve)
	})
}

// acceptLoop empties the listener's backlog before it returns, because a command may connect, write and exit all
// before its connection is accepted. So Close interrupts it with a deadline, instead of closing the listener.
func (g *Gateway) acceptLoop(listener *net.TCPListener, serve func(*connection)) {
	const moment = 10 * time.Millisecond
	interrupt := func() { _ = listener.SetDeadline(time.Now()) }
	cancelInterrupt := context.AfterFunc(g.accepting, interrupt)
	defer cancelInterrupt()

	for g.running.Err() == nil {
		client, err := listener.AcceptTCP()
		isInterrupted := errors.Is(err, os.ErrDeadlineExceeded)
		switch {
		case err == nil:
			g.startConnection(client, serve)
			if g.accepting.Err() != nil {
				interrupt()
			}
		case isInterrupted && isReadable(listener):
			_ = listener.SetDeadline(time.Now().Add(moment))
		case isInterrupted || errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(moment) // The supervisor has run out of file descriptors.
		}
	}
}

// startConnection serves one client in the background, unless too many are open.
func (g *Gateway) startConnection(client *net.TCPConn, serve func(*connection)) {
	c := &connection{Gateway: g, client: client, doneSending: sync.OnceFunc(g.senders.Done)}
	open := g.openConnections.Add(1)
	if open == manyConnections {
		debug.SetMemoryLimit(memoryGoal) // Otherwise the garbage of TLS handshakes would double the heap.
	}
	if open > maxConnections {
		g.openConnections.Add(-1)
		c.recordLimit(policy.Destination{}, fmt.Sprintf("more than %d connections were open", maxConnections))
		reset(client)
		return
	}
	g.senders.Add(1)
	g.workers.Go(func() {
		defer g.openConnections.Add(-1)
		defer c.doneSending()
		closeClient := g.closeAtEnd(client)
		defer closeClient()
		serve(c)
	})
}
