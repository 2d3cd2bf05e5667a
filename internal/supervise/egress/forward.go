package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/broker"
)

// idleTime is how long a client may keep a connection between two requests.
const idleTime = 90 * time.Second

// A forwarder reads one client's requests, and writes each anew. So a server never
// sees what was not checked, however the client frames it.
type forwarder struct {
	*passage
	conn     stream
	requests *messages
	// server is kept from one request to the next.
	server *server
}

// A server is a connection that carries requests.
type server struct {
	outlet
	target
	replies *messages
	meter   *event.Meter
	close   func()
	// hasReplied is set once it may hang up without being at fault.
	hasReplied bool
}

type target struct {
	policy.Destination
	secure bool
}

// forward serves requests to one destination or, if that is zero, to whichever each names.
func (p *passage) forward(conn stream, to policy.Destination, secure bool) {
	f := &forwarder{passage: p, conn: conn, requests: newMessages(conn)}
	defer f.hangUp()
	p.allowFor(idleTime)
	if _, err := f.requests.Peek(1); err != nil {
		return
	}
	for {
		p.allowFor(greetingTime)
		req, err := f.requests.request()
		switch p.allowFor(0); {
		case err != nil:
			p.unreadable(to, "its request's head", err)
			f.turnDown(http.StatusBadRequest, fmt.Sprintf("cordon takes HTTP/1 requests whose head comes within %v, %d KiB and %d lines",
				greetingTime, longestHead>>10, mostHeadLines))
			return
		case req.Method == http.MethodConnect && to.Port == 0:
			f.hangUp()
			f.connect(req)
			return
		}
		at, err := f.targetOf(req, target{to, secure})
		if err == nil {
			err = aside(func() error { return f.prepare(req, at) })
		}
		if err != nil {
			f.explain(err)
			return
		}
		if !f.exchange(req) {
			return
		}
	}
}

var errNoTarget = errors.New("cordon's proxy takes CONNECT, and requests for a whole http or https URL")

func (f *forwarder) targetOf(req *http.Request, fixed target) (target, error) {
	if fixed.Port != 0 {
		named, err := policy.ParseDestination(req.Host, fixed.Port)
		isSame := named.Host == fixed.Host || named.Name() == "localhost" && f.network.IsHostPort(fixed.Destination)
		if req.Method != http.MethodConnect && (req.Host == "" || err == nil && isSame) {
			return fixed, nil
		}
		return fixed, f.record("tcp", fixed.Destination, &refusal{event.Refusal{
			Argv: f.argv, To: fixed.Destination, Reason: event.ReasonOtherName, Rule: f.network.Decide(fixed.Destination).Origin,
			Detail: "its request names another host",
		}})
	}
	at, usualPort := target{secure: req.URL.Scheme == "https"}, uint16(policy.PortHTTP)
	if at.secure {
		usualPort = policy.PortHTTPS
	}
	named, err := policy.ParseDestination(req.URL.Host, usualPort)
	if err != nil || !at.secure && req.URL.Scheme != "http" {
		return at, errNoTarget
	}
	at.Destination = f.meant(named)
	return at, nil
}

// prepare judges a request, makes it ready to leave, and connects to its server.
func (f *forwarder) prepare(req *http.Request, at target) error {
	if s := f.server; s != nil && (s.target != at || s.replies.Buffered() > 0 || isReadable(s.tcp)) {
		f.hangUp()
	}
	way, err := f.judge(f.argv, at.Destination)
	if err != nil {
		return f.record("tcp", at.Destination, err)
	}
	req.Header.Del("Proxy-Authorization")
	req.Header.Del("Proxy-Connection")
	keepEscapes(req.URL)
	req.Trailer = nil // headers that would come too late to be checked
	if req.Header["User-Agent"] == nil {
		req.Header.Set("User-Agent", "") // or Go would add its own
	}
	if f.network.Brokers(at.Destination) {
		if err := f.prepareBrokered(req, at); err != nil {
			return f.record("tcp", at.Destination, err)
		}
	}
	if f.upstream.takesRequestsFor(at.Destination) {
		if req.Method == http.MethodTrace || at.secure {
			return errNoTarget // the proxy would send its password back
		}
		req.URL.Scheme, req.Host = "http", strings.TrimSuffix(at.String(), ":80")
		logIn(req.Header, f.upstream.proxyFor(at.Destination))
	}
	if f.upstream.logsInFor(at.Destination) {
		askSearchable(req)
	}
	if req.Host == "" {
		req.Host = at.String()
	}
	if f.server != nil {
		return nil
	}
	return f.call(way, at)
}

// askSearchable asks for a reply in which a secret can be found.
func askSearchable(req *http.Request) {
	if strings.Contains(strings.Join(req.Header["Range"], ","), ",") {
		req.Header.Del("Range")
	}
	encoding := "identity"
	if strings.Contains(req.Header.Get("Accept-Encoding"), "gzip") && req.Header["Range"] == nil && req.Method != http.MethodHead {
		encoding = "gzip"
	}
	req.Header.Set("Accept-Encoding", encoding)
	req.Header.Del("Te")
}

// keepEscapes escapes each byte of a path for which Go would spell the whole anew, and so turn %2F into a slash.
func keepEscapes(u *url.URL) {
	if u.RawPath == "" || u.EscapedPath() == u.RawPath {
		return
	}
	var path strings.Builder
	for _, b := range []byte(u.RawPath) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"#<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&path, "%%%02X", b)
		} else {
			path.WriteByte(b)
		}
	}
	u.RawPath = path.String()
}

func (f *forwarder) prepareBrokered(req *http.Request, at target) error {
	askSearchable(req)
	// What follows the reply must be searchable too, and must not be HTTP.
	req.Header.Del("Sec-Websocket-Extensions")
	if upgrade := req.Header["Upgrade"]; len(upgrade) != 1 || !strings.EqualFold(upgrade[0], "websocket") {
		req.Header.Del("Upgrade")
	}
	err := f.broker.Prepare(f.running, req, at.Destination, at.secure)
	if refused, ok := errors.AsType[*broker.Refusal](err); ok {
		return &refusal{event.Refusal{Argv: f.argv, To: at.Destination, Reason: event.ReasonCredential, Rule: refused.Origin, Detail: refused.Cause}}
	}
	return err
}

// call connects to a server, and holds it to the host's own trust.
func (f *forwarder) call(way route, at target) error {
	conn, err := f.dial(way)
	if err != nil {
		return f.record("tcp", at.Destination, err)
	}
	s := &server{target: at, meter: f.Traffic.Count("tcp", at.Destination, true), close: f.closeAtEnd(conn.tcp)}
	s.outlet, f.server = outlet{metered{conn.stream, s.meter}, conn.tcp}, s
	if at.secure {
		secured := tls.Client(s.stream, &tls.Config{ServerName: at.Host.String(), NextProtos: []string{"http/1.1"}, MinVersion: tls.VersionTLS12})
		giveUp := time.AfterFunc(dialTime, s.close)
		defer giveUp.Stop()
		if err := secured.Handshake(); err != nil {
			f.fail(s.meter, err)
			return err
		}
		s.stream = secured
	}
	s.replies = newMessages(s.stream)
	return nil
}

func (f *forwarder) hangUp() {
	if f.server != nil {
		f.server.close()
		f.server = nil
	}
}

// explain answers a request that got no further.
func (f *forwarder) explain(failure error) {
	if _, refused := errors.AsType[*refusal](failure); refused {
		f.turnDown(http.StatusForbidden, failure.Error())
	} else if errors.Is(failure, errNoTarget) {
		f.turnDown(http.StatusBadRequest, failure.Error())
	} else {
		f.turnDown(http.StatusBadGateway, "cordon: "+plain(failure).Error())
	}
}

func (f *forwarder) turnDown(status int, why string) {
	f.allowFor(greetingTime)
	_, _ = fmt.Fprintf(f.conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, http.StatusText(status), len(why)+1, why) // it is the end either way
	f.takeLeave()
}

// takeLeave reads on for a moment. To close with bytes unread would reset the connection, and take the reply with it.
func (f *forwarder) takeLeave() {
	f.sent()
	f.allowFor(time.Second)
	_, _ = f.conn.CloseWrite(), f.client.CloseWrite()
	_, _ = io.Copy(io.Discard, struct{ io.Reader }{f.client})
}

// metered counts what passes through a connection.
type metered struct {
	stream
	meter *event.Meter
}

func (m metered) Read(buffer []byte) (int, error) {
	n, err := m.stream.Read(buffer)
	m.meter.Received.Add(int64(n))
	return n, err
}

func (m metered) Write(data []byte) (int, error) {
	n, err := m.stream.Write(data)
	m.meter.Sent.Add(int64(n))
	return n, err
}
