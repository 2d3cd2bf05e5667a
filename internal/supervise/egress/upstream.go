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
	"cordon/internal/supervise/wire"
)

// An upstream holds the user's own proxies, through which the gateway connects. The zero value has none.
type upstream struct {
	// httpProxy is for port 80, and httpsProxy for every other port. Either may be nil.
	httpProxy, httpsProxy *url.URL
	// matchNoProxy returns a nil URL for a host that NO_PROXY lists.
	matchNoProxy func(*url.URL) (*url.URL, error)
	// login is the Basic login that each request to httpProxy carries, and password the secret in it.
	// The command must see neither in a reply.
	login, password scrub.Set
}

func newUpstream(settings policy.Upstream) (upstream, error) {
	httpProxy, err := parseProxy("HTTP_PROXY", settings.HTTP)
	if err != nil {
		return upstream{}, err
	}
	httpsProxy, err := parseProxy("HTTPS_PROXY", settings.HTTPS)
	if err != nil {
		return upstream{}, err
	}
	if httpProxy == nil && httpsProxy == nil {
		return upstream{}, nil
	}

	// The library is used only for its reading of NO_PROXY, so any proxy's name will do.
	noProxy := httpproxy.Config{HTTPSProxy: "any", NoProxy: settings.Except}
	u := upstream{httpProxy: httpProxy, httpsProxy: httpsProxy, matchNoProxy: noProxy.ProxyFunc()}
	if httpProxy != nil && httpProxy.User != nil {
		password, _ := httpProxy.User.Password()
		u.login = u.login.With(basicLogin(httpProxy))
		u.password = u.password.With(cmp.Or(password, httpProxy.User.Username())) // A name alone is a token.
	}
	return u, nil
}

// parseProxy returns the proxy that a variable names, with its port, or nil if the variable is empty. A value that it
// cannot read is an error, because connecting without the proxy may be just what the user forbids.
func parseProxy(variable, value string) (*url.URL, error) {
	if value == "" {
		return nil, nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	proxyURL, err := url.Parse(strings.TrimSpace(value))
	if err != nil || proxyURL.Hostname() == "" || defaultProxyPort(proxyURL.Scheme) == "" {
		// The message does not quote the value, which may hold a password.
		return nil, &policy.Error{
			Cause: "cannot read the proxy in " + variable + " or ALL_PROXY",
			Hint: "write http://USER:PASSWORD@HOST:PORT, or the same with https or socks5, " +
				"and percent-encode the password",
		}
	}
	port := cmp.Or(proxyURL.Port(), defaultProxyPort(proxyURL.Scheme))
	proxyURL.Host = net.JoinHostPort(proxyURL.Hostname(), port)
	return proxyURL, nil
}

// defaultProxyPort returns "" for a kind of proxy that the gateway cannot use.
func defaultProxyPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	case "socks5", "socks5h":
		return "1080"
	default:
		return ""
	}
}

func isSOCKS(proxyURL *url.URL) bool { return strings.HasPrefix(proxyURL.Scheme, "socks") }

func basicLogin(proxyURL *url.URL) string {
	password, _ := proxyURL.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(proxyURL.User.Username() + ":" + password))
}

func addProxyLogin(header http.Header, proxyURL *url.URL) {
	if proxyURL.User != nil {
		header.Set("Proxy-Authorization", "Basic "+basicLogin(proxyURL))
	}
}

// proxyFor returns the proxy for a destination, or nil if that is dialled directly.
func (u upstream) proxyFor(to policy.Destination) *url.URL {
	proxyURL := u.httpsProxy
	if to.Port == policy.PortHTTP {
		proxyURL = u.httpProxy
	}
	if proxyURL == nil {
		return nil
	}
	match, err := u.matchNoProxy(&url.URL{Scheme: "https", Host: to.String()})
	if isExempt := match == nil && err == nil; isExempt {
		return nil
	}
	return proxyURL
}

// takesRequestsFor reports whether a destination is reached by sending each HTTP request to the proxy, and not through
// a tunnel. That is so for port 80, to which few HTTP proxies allow CONNECT.
func (u upstream) takesRequestsFor(to policy.Destination) bool {
	proxyURL := u.proxyFor(to)
	return proxyURL != nil && to.Port == policy.PortHTTP && !isSOCKS(proxyURL)
}

// sendsLoginFor reports whether each request for a destination carries the proxy's password.
func (u upstream) sendsLoginFor(to policy.Destination) bool {
	return u.takesRequestsFor(to) && u.httpProxy.User != nil
}

// dial connects to a proxy and asks it for a tunnel to a destination, unless the proxy takes requests for that.
func (u upstream) dial(ctx context.Context, proxyURL *url.URL, to policy.Destination) (outerConn, error) {
	failed := func(err error) (outerConn, error) {
		return outerConn{}, fmt.Errorf("your proxy %s: %w", proxyURL.Host, withoutAddresses(err))
	}
	dialled, err := new(net.Dialer).DialContext(ctx, "tcp", proxyURL.Host)
	if err != nil {
		return failed(err)
	}
	tcp, _ := dialled.(*net.TCPConn)
	conn := outerConn{stream: tcp, tcp: tcp}
	if proxyURL.Scheme == "https" {
		conn.stream = tls.Client(tcp, &tls.Config{ServerName: proxyURL.Hostname(), MinVersion: tls.VersionTLS12})
	}

	cancelClose := context.AfterFunc(ctx, func() { _ = tcp.Close() })
	switch {
	case isSOCKS(proxyURL):
		err = requestSOCKSTunnel(conn, proxyURL, to)
	case !u.takesRequestsFor(to):
		err = requestHTTPTunnel(conn, proxyURL, to)
	}
	if wasInTime := cancelClose(); !wasInTime {
		err = ctx.Err()
	}
	if err != nil {
		_ = tcp.Close()
		return failed(err)
	}
	return conn, nil
}

// requestHTTPTunnel sends CONNECT. Its errors quote nothing that the proxy has sent, which could hold the password.
func requestHTTPTunnel(conn io.ReadWriter, proxyURL *url.URL, to policy.Destination) error {
	req := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: to.String()},
		Host:   to.String(),
		Header: http.Header{"User-Agent": {"cordon"}},
	}
	addProxyLogin(req.Header, proxyURL)
	if err := req.Write(conn); err != nil {
		return err
	}
	head, err := readHeadOnly(conn)
	if err != nil {
		return errors.New("it gave no answer")
	}
	reply, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(head)), req)
	if err != nil {
		return errors.New("it does not speak HTTP")
	}
	_ = reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return nil
}

// readHeadOnly reads up to the empty line that ends an HTTP head. It reads a byte at a time, because the bytes after
// that line belong to the tunnel.
func readHeadOnly(conn io.Reader) ([]byte, error) {
	var head []byte
	var next [1]byte
	for !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")) {
		if len(head) > wire.MaxHeadSize {
			return nil, wire.ErrTooLarge
		}
		if _, err := io.ReadFull(conn, next[:]); err != nil {
			return nil, err
		}
		head = append(head, next[0])
	}
	return head, nil
}

func requestSOCKSTunnel(conn net.Conn, proxyURL *url.URL, to policy.Destination) error {
	dialer, err := proxy.FromURL(proxyURL, connectedDialer{conn})
	if err != nil {
		return err
	}
	_, err = dialer.Dial("tcp", to.String())
	return err
}

// A connectedDialer gives the SOCKS library a connection to the proxy that exists already.
type connectedDialer struct{ conn net.Conn }

func (d connectedDialer) Dial(string, string) (net.Conn, error) { return d.conn, nil }
