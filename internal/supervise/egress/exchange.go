package egress

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"cordon/internal/base/scrub"
	"cordon/internal/supervise/wire"
)

// An upload reports on the goroutine that sends a request. Each channel gets one value.
type upload struct {
	// sent gets the outcome of sending the request with its body.
	sent chan error
	// next then gets nil once another request has begun, or else the reason why none will.
	next chan error
}

// exchange sends a prepared request to f.server, and the reply to the client.
// It reports whether another request has begun after it.
func (f *forwarder) exchange(req *http.Request) (hasNext bool) {
	server := f.server
	isUpgrade := req.Header["Upgrade"] != nil
	isBrokered := f.initial.Brokers(server.Destination)
	secrets := f.secretsKnownTo(server, isBrokered)

	// The request has a goroutine of its own, because the reply may begin before the request has ended.
	up := upload{sent: make(chan error, 1), next: make(chan error, 1)}
	go f.sendRequest(req, server, isUpgrade, up)

	reply, err := f.awaitFinalReply(req, secrets)
	if err == nil {
		err = f.makeSafe(reply, isBrokered, &secrets)
	}
	isFirstRequest := !server.hasReplied
	server.hasReplied = true
	if err != nil {
		// A server may close a reused connection at any moment, and clients know to try again. Nor is the server at
		// fault if the client has left, which up.next tells.
		f.reportBadReply(err, isFirstRequest && len(up.next) == 0)
		return false
	}

	if reply.StatusCode == http.StatusSwitchingProtocols {
		if isUpgrade && writeHead(f.conn, reply, secrets) == nil && <-up.sent == nil {
			f.relayUpgraded(secrets, isBrokered)
		}
		return false
	}

	reply.Close = reply.Close || req.Close || isUpgrade || !req.ProtoAtLeast(1, 1)
	if err := writeReply(f.conn, reply, req, secrets, f.newBuffer()); err != nil {
		reset(f.client) // Otherwise the client could take half a body for the whole.
		return false
	}
	if reply.Close {
		f.closeGently()
		return false
	}
	return f.awaitNextRequest(up)
}

// sendRequest sends a request, and then waits for the client's next one. That wait is also how it notices a client
// that leaves during the reply.
func (f *forwarder) sendRequest(req *http.Request, server *httpServer, isUpgrade bool, up upload) {
	var err error
	if f.upstream.takesRequestsFor(server.Destination) {
		err = req.WriteProxy(server.stream)
	} else {
		err = req.Write(server.stream)
	}
	up.sent <- err

	if err == nil && !isUpgrade {
		f.requests.ExpectHead()
		_, err = f.requests.Peek(1)
	}
	up.next <- err
	if err != nil {
		_ = server.CloseWrite() // If this fails, reading the reply meets the same error.
		f.doneSending()
	}
}

// awaitNextRequest reports, after a reply has been sent, whether the client begins another request.
func (f *forwarder) awaitNextRequest(up upload) bool {
	select {
	case err := <-up.sent:
		f.setTimeout(idleTimeout)
		return err == nil && <-up.next == nil
	case <-time.After(time.Second):
		// The server has replied without reading the whole request, so the connection cannot be used again.
		f.closeGently()
		return false
	}
}

// secretsKnownTo returns the secrets that a server may have been sent, and so could send back.
func (f *forwarder) secretsKnownTo(server *httpServer, isBrokered bool) scrub.Set {
	var secrets scrub.Set
	if f.upstream.takesRequestsFor(server.Destination) {
		secrets = f.upstream.login
	}
	if isBrokered {
		secrets = secrets.Union(f.broker.Revealed())
	}
	return secrets
}

// awaitFinalReply reads the head of the server's reply. It passes on any interim replies, such as 100 Continue.
func (f *forwarder) awaitFinalReply(req *http.Request, secrets scrub.Set) (*http.Response, error) {
	for {
		reply, err := f.server.replies.ReadReply(req)
		if err != nil {
			return nil, err
		}
		if reply.StatusCode >= http.StatusOK || reply.StatusCode == http.StatusSwitchingProtocols {
			return reply, nil
		}
		if !req.ProtoAtLeast(1, 1) {
			continue // HTTP/1.0 has no interim replies.
		}
		reply.Header.Del("Set-Cookie")
		if err := writeHead(f.conn, reply, secrets); err != nil {
			return nil, err
		}
	}
}

// makeSafe readies a reply that may hold a secret for scrubbing. It adds to secrets what only this reply needs.
func (f *forwarder) makeSafe(reply *http.Response, isBrokered bool, secrets *scrub.Set) error {
	if isBrokered {
		// A session cookie is a credential too, and one that would outlast the run.
		reply.Header.Del("Set-Cookie")
		if err := decodeBody(reply); err != nil {
			return err
		}
	}
	// The password of the user's proxy is scrubbed only from errors, which that proxy may have written. In any other
	// reply a weak password could match a word of a download, and corrupt it.
	if reply.StatusCode >= http.StatusBadRequest && f.upstream.sendsLoginFor(f.server.Destination) {
		*secrets = secrets.Union(f.upstream.password)
		return decodeBody(reply)
	}
	return nil
}

// reportBadReply records why there is no reply to pass on. If the server has sent one that cannot be used, it also
// tells the client. owedReply says that the server is at fault if it has merely closed the connection.
func (f *forwarder) reportBadReply(err error, owedReply bool) {
	isUnusable := errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrTooLarge) || errors.Is(err, errEncoded)
	switch {
	case isUnusable:
		err = fmt.Errorf("the server's reply is %w", err)
		f.recordFailure(f.server.meter, err)
		f.replyWithError(err)
	case owedReply:
		f.recordFailure(f.server.meter, errors.New("the server hung up without a reply"))
	}
}

// relayUpgraded relays what follows a 101 Switching Protocols. With a credential's host that is always a WebSocket,
// whose messages from the server are scrubbed.
func (f *forwarder) relayUpgraded(secrets scrub.Set, isBrokered bool) {
	server := f.server
	var unused atomic.Int64 // The server's meteredStream counts the bytes already.
	send := func() bool { return f.copyStream(server.stream, f.requests, &unused) }
	receive := func() bool {
		if !isBrokered {
			return f.copyStream(f.conn, server.replies, &unused)
		}
		if err := secrets.CopyFrames(f.conn, server.replies); err != nil {
			return false
		}
		_ = f.conn.CloseWrite() // If this fails, the other direction meets the same error.
		return true
	}
	f.runBothDirections(f.client, server.tcp, send, receive)
}
