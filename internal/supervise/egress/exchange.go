package egress

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"cordon/internal/base/scrub"
)

// exchange passes one request on, and its reply back. It reports whether another request has begun.
func (f *forwarder) exchange(req *http.Request) (more bool) {
	s, upgrading := f.server, req.Header["Upgrade"] != nil
	secrets, brokered := f.secretsAt(s.target)
	written, next := make(chan error, 1), make(chan error, 1)
	// The reply may begin before the request has ended, and the client may leave during the reply.
	go func() {
		write := req.Write
		if f.upstream.takesRequestsFor(s.Destination) {
			write = req.WriteProxy
		}
		err := write(s.stream)
		if written <- err; err == nil && !upgrading {
			f.requests.expectHead()
			_, err = f.requests.Peek(1)
		}
		if next <- err; err != nil {
			_ = s.CloseWrite() // reading the reply meets the same error
			f.sent()
		}
	}()

	reply, err := f.finalReply(req, secrets)
	if err == nil && brokered {
		// A session's cookie is a credential too, and one that would outlast the run.
		reply.Header.Del("Set-Cookie")
		err = expose(reply)
	}
	// Elsewhere a weak password may be any word of a download.
	if err == nil && reply.StatusCode >= http.StatusBadRequest && f.upstream.logsInFor(s.Destination) {
		secrets, err = secrets.And(f.upstream.password), expose(reply)
	}
	isFirst := !s.hasReplied
	s.hasReplied = true
	switch {
	case err != nil:
		// A server may close an idle connection at any moment, and clients know to try again.
		if errors.Is(err, errMalformed) || errors.Is(err, errTooLarge) || errors.Is(err, errEncoded) {
			err = fmt.Errorf("the server's reply is %w", err)
			f.fail(s.meter, err)
			f.explain(err)
		} else if isFirst && len(next) == 0 {
			f.fail(s.meter, errors.New("the server hung up without a reply"))
		}
		return false
	case reply.StatusCode == http.StatusSwitchingProtocols:
		if upgrading && writeHead(f.conn, reply, secrets) == nil && <-written == nil {
			f.switchProtocols(secrets, brokered)
		}
		return false
	}
	reply.Close = reply.Close || req.Close || upgrading || !req.ProtoAtLeast(1, 1)
	if err := writeReply(f.conn, reply, req, secrets, f.newBuffer()); err != nil {
		reset(f.client)
		return false
	}
	if !reply.Close {
		select {
		case err = <-written:
			f.allowFor(idleTime)
			return err == nil && <-next == nil
		case <-time.After(time.Second): // the server wants no more of the request
		}
	}
	f.takeLeave()
	return false
}

func (f *forwarder) secretsAt(at target) (secrets scrub.Set, brokered bool) {
	if f.upstream.takesRequestsFor(at.Destination) {
		secrets = f.upstream.login
	}
	if brokered = f.network.Brokers(at.Destination); brokered {
		secrets = secrets.And(f.broker.Revealed())
	}
	return secrets, brokered
}

// finalReply passes on the interim ones, such as 100 Continue.
func (f *forwarder) finalReply(req *http.Request, secrets scrub.Set) (*http.Response, error) {
	for {
		reply, err := f.server.replies.response(req)
		if err != nil || reply.StatusCode >= http.StatusOK || reply.StatusCode == http.StatusSwitchingProtocols {
			return reply, err
		}
		if reply.Header.Del("Set-Cookie"); req.ProtoAtLeast(1, 1) {
			if err := writeHead(f.conn, reply, secrets); err != nil {
				return nil, err
			}
		}
	}
}

var errEncoded = errors.New("in an encoding that cannot be searched for the credential")

// expose lays a reply open to be searched.
func expose(reply *http.Response) error {
	switch encoding := strings.ToLower(strings.Join(reply.Header["Content-Encoding"], ",")); {
	case encoding == "" || encoding == "identity" || reply.Body == http.NoBody:
		return nil
	case encoding != "gzip" && encoding != "x-gzip":
		return errEncoded
	}
	reply.Header.Del("Content-Encoding")
	reply.Header.Del("Content-Length")
	reply.Body, reply.ContentLength = &gunzip{ReadCloser: reply.Body}, -1
	return nil
}

// A gunzip reads nothing before it is asked to, so that a slow body does not hold up its head.
type gunzip struct {
	io.ReadCloser
	plain *gzip.Reader
}

func (g *gunzip) Read(buffer []byte) (n int, err error) {
	if g.plain == nil {
		if g.plain, err = gzip.NewReader(g.ReadCloser); err != nil {
			return 0, err
		}
	}
	return g.plain.Read(buffer)
}

func writeHead(to io.Writer, reply *http.Response, secrets scrub.Set) error {
	for name, values := range reply.Header {
		if secrets.In(name) || secrets.In(secrets.Text(strings.Join(values, "\n"))) { // in another case
			delete(reply.Header, name)
		}
	}
	head := bytes.NewBufferString("HTTP/1.1 " + reply.Status + "\r\n")
	_ = reply.Header.Write(head) // a buffer takes anything
	_, err := io.WriteString(to, secrets.Text(head.String())+"\r\n")
	return err
}

// writeReply streams a reply, less its trailers.
func writeReply(to io.Writer, reply *http.Response, req *http.Request, secrets scrub.Set, buffer []byte) error {
	chunked := reply.ContentLength < 0 && reply.Body != http.NoBody && req.ProtoAtLeast(1, 1)
	body := to
	if chunked {
		reply.Header.Set("Transfer-Encoding", "chunked")
		body = chunks{to}
	}
	if reply.Close {
		reply.Header.Set("Connection", "close")
	}
	if err := writeHead(to, reply, secrets); err != nil || reply.Body == http.NoBody {
		return err
	}
	clean := secrets.NewWriter(body)
	defer clean.Abandon()
	_, err := io.CopyBuffer(clean, reply.Body, buffer)
	if err == nil {
		err = clean.Close()
	}
	if err == nil && chunked {
		_, err = io.WriteString(to, "0\r\n\r\n")
	}
	return err
}

// chunks frames each write, and sends it at once.
type chunks struct{ to io.Writer }

func (c chunks) Write(data []byte) (int, error) {
	_, err := fmt.Fprintf(c.to, "%x\r\n%s\r\n", len(data), data)
	return len(data), err
}

// switchProtocols relays what follows an upgrade. From a credential's host that is a WebSocket.
func (f *forwarder) switchProtocols(secrets scrub.Set, brokered bool) {
	s, counted := f.server, new(atomic.Int64) // by the meter beneath
	abort := func() {
		reset(f.client)
		reset(s.tcp)
	}
	f.both(f.client, s.tcp, func() {
		if !f.pour(s.stream, f.requests, counted) {
			abort()
		}
	}, func() {
		if brokered && secrets.CopyFrames(f.conn, s.replies) != nil || !f.pour(f.conn, s.replies, counted) {
			abort()
		}
	})
}
