package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/wire"
)

// idleTimeout is how long a client may keep a connection open between two requests.
const idleTimeout = 90 * time.Second

// A forwarder parses one client's HTTP requests, checks each, and writes it anew to its server. Because no raw byte
// is passed on, a server cannot find a second, unchecked request in it, however the client frames its requests.
//
// request.go prepares a request, exchange.go sends it, and reply.go writes the reply.
type forwarder struct {
	*connection
	// conn is the stream to the client, which may be TLS on top of connection.client. requests reads from it.
	conn     stream
	requests *wire.HTTPReader
	// server is nil or the connection of the last request, which the next one uses if it has the same endpoint.
	server *httpServer
}

// An endpoint is where an HTTP request goes.
type endpoint struct {
	policy.Destination
	isTLS bool
}

// An httpServer is the gateway's connection to a server that it forwards requests to.
type httpServer struct {
	outerConn
	endpoint
	replies *wire.HTTPReader
	meter   *event.Meter
	close   func()
	// hasReplied is set after the first request. From then on the server may close the connection without a fault.
	hasReplied bool
}

// forward serves the requests that arrive on conn. In a tunnel they all go to fixed. For a client of the HTTP proxy
// fixed is the zero value, and each request names its own endpoint.
func (c *connection) forward(conn stream, fixed endpoint) {
	f := &forwarder{connection: c, conn: conn, requests: wire.NewHTTPReader(conn)}
	defer f.closeServer()
	f.setTimeout(idleTimeout)
	if _, err := f.requests.Peek(1); err != nil {
		return
	}
	for hasNext := true; hasNext; {
		hasNext = f.serveRequest(fixed)
	}
}

// serveRequest serves the request that has begun to arrive. It reports whether another has begun after it.
func (f *forwarder) serveRequest(fixed endpoint) (hasNext bool) {
	f.setTimeout(handshakeTimeout)
	req, err := f.requests.ReadRequest()
	f.clearTimeout()
	if err != nil {
		f.refuseUnreadable(fixed.Destination, err)
		return false
	}

	isProxy := fixed == endpoint{}
	if isProxy && req.Method == http.MethodConnect {
		f.closeServer()
		f.serveConnect(req)
		return false
	}
	// Connecting to the server may take a TLS handshake.
	if err := onOwnStack(func() error { return f.prepare(req, fixed) }); err != nil {
		f.replyWithError(err)
		return false
	}
	return f.exchange(req)
}

func (f *forwarder) refuseUnreadable(to policy.Destination, err error) {
	f.recordUnreadable(to, "its request's head", err)
	rule := fmt.Sprintf("cordon takes HTTP/1 requests whose head comes within %v, %d KiB and %d lines",
		handshakeTimeout, wire.MaxHeadSize>>10, wire.MaxHeadLines)
	f.replyAndClose(http.StatusBadRequest, rule)
}

// canReuseServer reports whether the last request's connection can carry a request to an endpoint. If there is
// anything to read on it, the server has closed it or has sent something that nobody asked for.
func (f *forwarder) canReuseServer(to endpoint) bool {
	s := f.server
	return s != nil && s.endpoint == to && s.replies.Buffered() == 0 && !isReadable(s.tcp)
}

// connectServer connects to a server, and verifies its certificate against the host's own trust store.
func (f *forwarder) connectServer(allowed route, to endpoint) error {
	conn, err := f.dial(allowed)
	if err != nil {
		return f.recordAttempt("tcp", to.Destination, err)
	}
	meter := f.Traffic.Count("tcp", to.Destination, true)
	conn.stream = meteredStream{stream: conn.stream, meter: meter}
	s := &httpServer{outerConn: conn, endpoint: to, meter: meter}
	s.close = f.keepWhile(allowed.isAllowedBy, conn.tcp, meter)
	f.server = s

	if to.isTLS {
		secured := tls.Client(s.stream, &tls.Config{
			ServerName: to.Host.String(),
			NextProtos: []string{"http/1.1"},
			MinVersion: tls.VersionTLS12,
		})
		giveUp := time.AfterFunc(dialTimeout, s.close)
		defer giveUp.Stop()
		if err := secured.Handshake(); err != nil {
			f.recordFailure(meter, err)
			return err
		}
		s.stream = secured
	}
	s.replies = wire.NewHTTPReader(s.stream)
	return nil
}

func (f *forwarder) closeServer() {
	if f.server != nil {
		f.server.close()
		f.server = nil
	}
}

// replyWithError tells the client why its request has no reply from a server, and ends the connection.
func (f *forwarder) replyWithError(failure error) {
	switch {
	case isRefusal(failure):
		f.replyAndClose(http.StatusForbidden, failure.Error())
	case errors.Is(failure, errNotForProxy):
		f.replyAndClose(http.StatusBadRequest, failure.Error())
	default:
		f.replyAndClose(http.StatusBadGateway, "cordon: "+withoutAddresses(failure).Error())
	}
}

// replyAndClose sends a reply of the gateway's own, with one line of text, and ends the connection.
func (f *forwarder) replyAndClose(status int, line string) {
	const format = "HTTP/1.1 %d %s\r\n" +
		"Content-Type: text/plain; charset=utf-8\r\n" +
		"Content-Length: %d\r\n" +
		"Connection: close\r\n" +
		"\r\n%s"
	body := line + "\n"
	f.setTimeout(handshakeTimeout)
	// The connection ends whether or not the client gets this.
	_, _ = fmt.Fprintf(f.conn, format, status, http.StatusText(status), len(body), body)
	f.closeGently()
}

// closeGently half-closes the connection, and for a second discards what the client still sends. Closing a socket
// with unread bytes would send a reset, and the client could lose the reply.
func (f *forwarder) closeGently() {
	f.doneSending()
	f.setTimeout(time.Second)
	// On TLS the first call only sends an alert, so the TCP connection beneath needs one of its own.
	_ = f.conn.CloseWrite()
	_ = f.client.CloseWrite()
	// The wrapper hides TCPConn.WriteTo, so that io.Discard's shared buffers are used instead of a new one.
	_, _ = io.Copy(io.Discard, struct{ io.Reader }{f.client})
}

// A meteredStream counts the bytes that pass through a connection to a server.
type meteredStream struct {
	stream
	meter *event.Meter
}

func (m meteredStream) Read(buffer []byte) (int, error) {
	n, err := m.stream.Read(buffer)
	m.meter.Received.Add(int64(n))
	return n, err
}

func (m meteredStream) Write(data []byte) (int, error) {
	n, err := m.stream.Write(data)
	m.meter.Sent.Add(int64(n))
	return n, err
}
