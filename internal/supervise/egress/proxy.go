package egress

import (
	"bytes"
	"io"
	"net/http"

	"cordon/internal/base/policy"
	"cordon/internal/supervise/wire"
)

// serveProxy serves a client of the port that the proxy variables name. The first byte tells SOCKS5 from HTTP.
func (c *connection) serveProxy() {
	c.argv = c.proxyCaller.argv()
	c.setTimeout(handshakeTimeout)
	first, err := c.peek(1)
	if err != nil {
		return
	}
	if first[0] == wire.SOCKSVersion {
		c.serveSOCKS()
	} else {
		c.forward(c.clientStream(), endpoint{})
	}
}

func (c *connection) serveSOCKS() {
	to, err := wire.ReadSOCKS(c, c.client)
	c.clearTimeout()
	if err != nil {
		c.recordUnreadable(to, "its SOCKS request", err)
		return
	}
	c.tunnel(c.intendedDestination(to), func(failure error) {
		_, _ = c.client.Write(socksReplyFor(failure)) // If this fails, the next read meets the same error.
	})
}

// serveConnect serves an HTTP CONNECT request, after which the connection is a tunnel.
func (f *forwarder) serveConnect(req *http.Request) {
	to, err := policy.ParseDestination(req.URL.Host, policy.PortHTTPS)
	if err != nil {
		f.replyAndClose(http.StatusBadRequest, "cordon cannot read that host and port")
		return
	}
	// The client need not wait for the reply, so the HTTP reader may hold the tunnel's first bytes already.
	buffered, _ := f.requests.Peek(f.requests.Buffered()) // Peeking at what is buffered cannot fail.
	f.peeked = append(bytes.Clone(buffered), f.peeked...)
	f.requests = nil

	f.tunnel(f.intendedDestination(to), func(failure error) {
		if failure != nil {
			f.replyWithError(failure)
			return
		}
		// If this fails, the next read meets the same error.
		_, _ = io.WriteString(f.client, "HTTP/1.1 200 Connection established\r\n\r\n")
	})
}

// socksReplyFor returns the reply to a request to connect. failure is nil if the connection has been made.
func socksReplyFor(failure error) []byte {
	switch {
	case failure == nil:
		return wire.SOCKSReply(wire.SOCKSSucceeded)
	case isRefusal(failure):
		return wire.SOCKSReply(wire.SOCKSNotAllowed)
	default:
		return wire.SOCKSReply(wire.SOCKSHostUnreachable)
	}
}
