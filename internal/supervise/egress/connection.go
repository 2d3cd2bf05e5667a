package egress

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/wire"
)

// A connection is one TCP connection that the gateway has accepted.
type connection struct {
	*Gateway
	client *net.TCPConn
	// peeked holds the bytes that have been read from the client but not used yet.
	peeked []byte
	// argv is the command line of the program that has connected, if that is known.
	argv []string
	// doneSending tells Close that this connection has no more bytes from the command to pass on.
	// It may be called more than once.
	doneSending func()
}

// Read reads from the client, beginning with the bytes that were peeked at.
func (c *connection) Read(buffer []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.client.Read(buffer)
	}
	n := copy(buffer, c.peeked)
	c.peeked = c.peeked[n:]
	if len(c.peeked) == 0 {
		c.peeked = nil // This frees the buffer.
	}
	return n, nil
}

// peek returns the client's next n bytes, and leaves them to be read again.
func (c *connection) peek(n int) ([]byte, error) {
	for len(c.peeked) < n {
		c.peeked = slices.Grow(c.peeked, smallBuffer)
		size, err := c.client.Read(c.peeked[len(c.peeked):cap(c.peeked)])
		if err != nil {
			return nil, err
		}
		c.peeked = c.peeked[:len(c.peeked)+size]
	}
	return c.peeked[:n], nil
}

// clientStream returns the client's connection as a stream that begins with the bytes that were peeked at.
func (c *connection) clientStream() stream { return peekedStream{Conn: c.client, owner: c} }

type peekedStream struct {
	net.Conn
	owner *connection
}

func (s peekedStream) Read(buffer []byte) (int, error) { return s.owner.Read(buffer) }
func (s peekedStream) CloseWrite() error               { return s.owner.client.CloseWrite() }

// setTimeout limits the time for all further reads from the client and writes to it.
func (c *connection) setTimeout(limit time.Duration) {
	_ = c.client.SetDeadline(time.Now().Add(limit)) // It fails only on a closed connection.
}

func (c *connection) clearTimeout() { _ = c.client.SetDeadline(time.Time{}) }

// recordLimit records that the connection has exceeded one of the gateway's own limits. to is the zero value if the
// destination is not known yet, and the record then names the proxy.
func (c *connection) recordLimit(to policy.Destination, detail string) {
	if to == (policy.Destination{}) {
		to = policy.Destination{Host: policy.HostAt(c.initial.Gateway), Port: policy.PortProxy}
	}
	c.Traffic.Refuse("tcp", event.Refusal{
		Argv:   c.argv,
		To:     to,
		Reason: event.ReasonLimit,
		Rule:   policy.Origin{Source: "default"},
		Detail: detail,
	})
}

// recordUnreadable records why a message of the client's could not be read, unless the client has merely left.
// what names the message.
func (c *connection) recordUnreadable(to policy.Destination, what string, err error) {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.recordLimit(to, fmt.Sprintf("%s took more than %v", what, handshakeTimeout))
	case errors.Is(err, wire.ErrTooLarge), errors.Is(err, wire.ErrMalformed):
		c.recordLimit(to, what+" is "+err.Error())
	}
}
