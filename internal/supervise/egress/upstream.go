package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"cordon/internal/base/policy"
	"cordon/internal/base/scrub"
)

// An upstream is the user's own proxies. The zero one has none.
type upstream struct {
	// plain is for port 80, and secure for every other.
	plain, secure *url.URL
	// unless returns nil for a host that NO_PROXY lists.
	unless func(*url.URL) (*url.URL, error)
	// login is as it is sent to the proxy. Its error page must not have the password either.
	login, password scrub.Set
}

var proxyPorts = [][2]string{{"http", "80"}, {"https", "443"}, {"socks5", "1080"}, {"socks5h", "1080"}}

func newUpstream(settings policy.Upstream) (u upstream, err error) {
	if u.plain, err = parseProxy("HTTP_PROXY", settings.HTTP); err != nil {
		return u, err
	}
	if u.secure, err = parseProxy("HTTPS_PROXY", settings.HTTPS); err != nil || u.plain == nil && u.secure == nil {
		return u, err
	}
	if u.plain != nil && u.plain.User != nil {
		password, _ := u.plain.User.Password()
		u.login, u.password = u.login.With(basicLogin(u.plain)), u.password.With(cmp.Or(password, u.plain.User.Username()))
	}
	u.unless = (&httpproxy.Config{HTTPSProxy: "any", NoProxy: settings.Except}).ProxyFunc()
	return u, nil
}

// parseProxy refuses what it cannot read, since to go round the proxy may be just what the user forbids.
func parseProxy(variable, value string) (*url.URL, error) {
	if value == "" {
		return nil, nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	if at, err := url.Parse(strings.TrimSpace(value)); err == nil && at.Hostname() != "" {
		for _, known := range proxyPorts {
			if at.Scheme == known[0] {
				at.Host = net.JoinHostPort(at.Hostname(), cmp.Or(at.Port(), known[1]))
				return at, nil
			}
		}
	}
	// The value is not quoted, for its password.
	return nil, &policy.Error{
		Cause: "cannot read the proxy in " + variable + " or ALL_PROXY",
		Hint:  "write http://USER:PASSWORD@HOST:PORT, or the same with https or socks5, and percent-encode the password",
	}
}

func basicLogin(at *url.URL) string {
	password, _ := at.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(at.User.Username() + ":" + password))
}

func logIn(header http.Header, at *url.URL) {
	if at.User != nil {
		header.Set("Proxy-Authorization", "Basic "+basicLogin(at))
	}
}

// proxyFor returns nil for a destination that is dialled directly.
func (u upstream) proxyFor(to policy.Destination) *url.URL {
	at := u.secure
	if to.Port == policy.PortHTTP {
		at = u.plain
	}
	if at == nil {
		return nil
	}
	if applies, err := u.unless(&url.URL{Scheme: "https", Host: to.String()}); applies == nil && err == nil {
		return nil
	}
	return at
}

// takesRequestsFor reports whether a destination is reached by plain requests to the proxy. Few allow a tunnel to port 80.
func (u upstream) takesRequestsFor(to policy.Destination) bool {
	at := u.proxyFor(to)
	return at != nil && to.Port == policy.PortHTTP && strings.HasPrefix(at.Scheme, "http")
}

// logsInFor reports whether each request for a destination carries the proxy's password.
func (u upstream) logsInFor(to policy.Destination) bool {
	return u.takesRequestsFor(to) && u.plain.User != nil
}

// tunnel connects to a destination through a proxy or, if that takes requests, to the proxy alone.
func (u upstream) tunnel(ctx context.Context, at *url.URL, to policy.Destination) (outlet, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", at.Host)
	tcp, _ := conn.(*net.TCPConn)
	way := outlet{tcp, tcp}
	if err != nil {
		return way, fmt.Errorf("your proxy %s: %w", at.Host, plain(err))
	}
	stillWanted := context.AfterFunc(ctx, func() { _ = tcp.Close() })
	if at.Scheme == "https" {
		way.stream = tls.Client(tcp, &tls.Config{ServerName: at.Hostname(), MinVersion: tls.VersionTLS12})
	}
	switch {
	case strings.HasPrefix(at.Scheme, "socks"):
		err = askSOCKS(way, at, to)
	case !u.takesRequestsFor(to):
		err = askConnect(way, at, to)
	}
	if !stillWanted() {
		err = ctx.Err()
	}
	if err != nil {
		_ = tcp.Close()
		return way, fmt.Errorf("your proxy %s: %w", at.Host, plain(err))
	}
	return way, nil
}

func askConnect(conn io.ReadWriter, at *url.URL, to policy.Destination) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{"User-Agent": {"cordon"}}}
	logIn(req.Header, at)
	if err := req.Write(conn); err != nil {
		return err
	}
	// A byte at a time, as what follows is the server's.
	var head []byte
	for next := make([]byte, 1); !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")); head = append(head, next[0]) {
		if _, err := io.ReadFull(conn, next); err != nil || len(head) > longestHead {
			return errors.New("it gave no answer")
		}
	}
	// Nothing that it wrote is quoted, for the password.
	reply, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(head)), req)
	if err != nil {
		return errors.New("it does not speak HTTP")
	}
	if _ = reply.Body.Close(); reply.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return nil
}

// established is a dialler that has its connection already.
type established struct{ net.Conn }

func (e established) Dial(string, string) (net.Conn, error) { return e.Conn, nil }

func askSOCKS(conn net.Conn, at *url.URL, to policy.Destination) error {
	dialer, err := proxy.FromURL(at, established{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", to.String())
	}
	return err
}
