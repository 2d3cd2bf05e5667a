package egress

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/broker"
)

var errNotForProxy = errors.New("cordon's proxy takes CONNECT, and requests for a whole http or https URL")

// prepare judges a request, changes it into what the server should get, and sets f.server to a connection there.
// fixed is as in [connection.forward].
func (f *forwarder) prepare(req *http.Request, fixed endpoint) error {
	to, err := f.endpointOf(req, fixed)
	if err != nil {
		return err
	}
	if !f.canReuseServer(to) {
		f.closeServer()
	}
	allowed, err := f.admit(to.Destination)
	if err != nil {
		return f.recordAttempt("tcp", to.Destination, err)
	}

	cleanRequest(req)
	if f.initial.Brokers(to.Destination) {
		if err := f.prepareForBroker(req, to); err != nil {
			return f.recordAttempt("tcp", to.Destination, err)
		}
	}
	if f.upstream.takesRequestsFor(to.Destination) {
		if err := f.prepareForUpstream(req, to); err != nil {
			return err
		}
	}
	if req.Host == "" {
		req.Host = to.String()
	}

	if f.server != nil {
		return nil
	}
	return f.connectServer(allowed, to)
}

// endpointOf returns where a request goes.
func (f *forwarder) endpointOf(req *http.Request, fixed endpoint) (endpoint, error) {
	if fixed == (endpoint{}) {
		return f.endpointOfURL(req.URL)
	}
	if req.Method == http.MethodConnect || !f.isHostHeaderFor(req.Host, fixed.Destination) {
		refused := &refusal{f.otherNameRefusal(fixed.Destination, "its request names another host")}
		return endpoint{}, f.recordAttempt("tcp", fixed.Destination, refused)
	}
	return fixed, nil
}

// endpointOfURL returns the endpoint that a client of the HTTP proxy asks for.
func (f *forwarder) endpointOfURL(u *url.URL) (endpoint, error) {
	var defaultPort uint16
	switch u.Scheme {
	case "http":
		defaultPort = policy.PortHTTP
	case "https":
		defaultPort = policy.PortHTTPS
	default:
		return endpoint{}, errNotForProxy
	}
	named, err := policy.ParseDestination(u.Host, defaultPort)
	if err != nil {
		return endpoint{}, errNotForProxy
	}
	return endpoint{Destination: f.intendedDestination(named), isTLS: u.Scheme == "https"}, nil
}

// isHostHeaderFor reports whether a Host header is missing or names the host that the tunnel leads to.
// With any other, a shared front end could route the request, and its credential, to another site.
func (f *forwarder) isHostHeaderFor(header string, to policy.Destination) bool {
	if header == "" {
		return true
	}
	named, err := policy.ParseDestination(header, to.Port)
	if err != nil {
		return false
	}
	return named.Host == to.Host || (named.Name() == "localhost" && f.rules.Current().IsHostPort(to))
}

// cleanRequest removes what is meant only for a proxy or cannot be checked, and keeps Go from changing the rest.
func cleanRequest(req *http.Request) {
	req.Header.Del("Proxy-Authorization")
	req.Header.Del("Proxy-Connection")
	req.Trailer = nil // Trailers are headers that would arrive after the check.
	keepEscapes(req.URL)
	if req.Header["User-Agent"] == nil {
		req.Header.Set("User-Agent", "") // Otherwise Go would add its own.
	}
}

// keepEscapes keeps Go from turning "%2F" in a path into a slash. Go does that if the path also holds a byte that
// should have been escaped, since it then drops RawPath and encodes the decoded path anew. So this escapes such bytes.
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

// prepareForBroker has the broker check a request to a credential's host, and put the real credential into it.
func (f *forwarder) prepareForBroker(req *http.Request, to endpoint) error {
	askForSearchableReply(req)
	// What follows an upgrade must be searchable too, so a WebSocket may not be compressed. Any other upgrade, such
	// as to HTTP/2, could carry requests that are not checked.
	req.Header.Del("Sec-Websocket-Extensions")
	if upgrade := req.Header["Upgrade"]; len(upgrade) != 1 || !strings.EqualFold(upgrade[0], "websocket") {
		req.Header.Del("Upgrade")
	}

	err := f.broker.Prepare(f.running, req, to.Destination, to.isTLS)
	if refused, ok := errors.AsType[*broker.Refusal](err); ok {
		return &refusal{event.Refusal{
			Argv:   f.argv,
			To:     to.Destination,
			Reason: event.ReasonCredential,
			Rule:   refused.Origin,
			Detail: refused.Cause,
		}}
	}
	return err
}

// prepareForUpstream readies a request to be sent to the user's own proxy, with the user's login.
func (f *forwarder) prepareForUpstream(req *http.Request, to endpoint) error {
	// The reply to TRACE would echo the login. Over TLS, the login would go to whoever ends that.
	if req.Method == http.MethodTrace || to.isTLS {
		return errNotForProxy
	}
	req.URL.Scheme = "http"
	req.Host = strings.TrimSuffix(to.String(), ":80")
	addProxyLogin(req.Header, f.upstream.proxyFor(to.Destination))
	if f.upstream.sendsLoginFor(to.Destination) {
		askForSearchableReply(req)
	}
	return nil
}

// askForSearchableReply changes a request so that a secret in the reply can be found and scrubbed: the body must come
// in one piece, and either as it is or as a whole gzip stream.
func askForSearchableReply(req *http.Request) {
	hasSeveralRanges := strings.Contains(strings.Join(req.Header["Range"], ","), ",")
	if hasSeveralRanges {
		req.Header.Del("Range")
	}
	acceptsGzip := strings.Contains(req.Header.Get("Accept-Encoding"), "gzip")
	getsWholeBody := req.Header["Range"] == nil && req.Method != http.MethodHead
	if acceptsGzip && getsWholeBody {
		req.Header.Set("Accept-Encoding", "gzip")
	} else {
		req.Header.Set("Accept-Encoding", "identity")
	}
	req.Header.Del("Te") // It asks for other transfer encodings, and for trailers.
}
