//go:build linux

package network

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"cordon/test/world"
)

var proxyLogin = base64.StdEncoding.EncodeToString([]byte("me:" + world.Secret))

// proxy plays the user's own HTTP proxy. It can reach a name that the lab's resolver does not know.
func proxy(log *journal, conn net.Conn) {
	req, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	log.add(req.Method + " " + req.RequestURI)
	switch {
	case req.Header.Get("Proxy-Authorization") != "Basic "+proxyLogin:
		_, _ = io.WriteString(conn, "HTTP/1.1 407 Who\r\n\r\n")
	case req.Method != http.MethodConnect: // The reply imitates a proxy's error page.
		_, _ = fmt.Fprintf(conn,
			"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhello from the proxy, which got %v\n", req.Header)
	default:
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		tunnel(conn, strings.Replace(req.Host, "far.example.org", public, 1))
	}
}

func tunnel(conn net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, conn)
		_ = server.Close()
	}()
	_, _ = io.Copy(conn, server)
}

func TestTheUsersOwnProxy(t *testing.T) {
	l := newLab(t)
	var log journal
	l.serve("127.0.0.1:3128", func(conn *net.TCPConn) { proxy(&log, conn) })
	l.serve(":2222", greet)
	l.Setenv("HTTPS_PROXY", "http://me:"+world.Secret+"@127.0.0.1:3128")
	l.Setenv("http_proxy", l.Getenv("HTTPS_PROXY"))
	l.Setenv("NO_PROXY", "git.example.com")
	flags := append(allow("*.example.org", "*.example.com", "api.example.com:2222"), "--env", "HTTPS_PROXY")

	l.wantReached("https://far.example.org", flags...)
	l.wantIn(log.take(), "CONNECT far.example.org:443")
	l.wantReached("http://far.example.org/a", flags...)
	l.wantIn(log.take(), "GET http://far.example.org/a")
	l.Confined("cat < /dev/tcp/api.example.com/2222", flags...).Prints("greetings\n")
	l.wantIn(log.take(), "CONNECT api.example.com:2222")

	l.wantReached("https://git.example.com", flags...)
	l.Confined(
		`curl -f https://mirror.example.org || curl -f https://a.dns.example ||
		curl -f -X TRACE http://far.example.org ||
		curl -f --noproxy '*' -H 'Host: a.dns.example' http://far.example.org`, flags...).Fails()
	if got := log.take(); got != "" {
		t.Errorf("the proxy got %s", got)
	}

	l.Bare("curl -s http://far.example.org").Says(proxyLogin)
	o := l.Confined("env; cat /proc/*/environ; curl -sv http://far.example.org", flags...).KeepsSecret().
		Says("hello from the proxy")
	if all := o.Stdout + l.Cordon("log", "--json").KeepsSecret().Stdout; strings.Contains(all, proxyLogin) {
		t.Errorf("the login came out: %s", all)
	}

	l.Setenv("API_TOKEN", token)
	l.Confined(`curl -sS -H "Authorization: Bearer $API_TOKEN" https://api.example.com`, l.policy(credential)...).
		Works()
	l.wantIn(l.requests.take(), "Bearer "+token)
	l.wantIn(log.take(), "CONNECT api.example.com:443")

	l.Setenv("HTTPS_PROXY", "me:wrong@127.0.0.1:3128")
	l.Confined("curl -s https://api.example.com", flags...).Fails().Says("your proxy 127.0.0.1:3128: it answered 407")
	l.Setenv("HTTPS_PROXY", "ftp://me:"+world.Secret+"@127.0.0.1:3128")
	if o := l.Confined("true", flags...).Exits(125).
		Says("cannot read the proxy in HTTPS_PROXY"); strings.Contains(o.Stderr, world.Secret) {
		t.Error(o)
	}
}

func TestOtherKindsOfProxy(t *testing.T) {
	l := newLab(t)
	var log journal
	certificate := l.certificate
	l.serve("127.0.0.1:3129", func(conn *net.TCPConn) {
		proxy(&log, tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}}))
	})
	l.Setenv("ALL_PROXY", "https://me:"+world.Secret+"@127.0.0.1:3129")
	l.wantReached("https://far.example.org", allow("far.example.org")...)

	l.serve("127.0.0.1:1080", func(conn *net.TCPConn) {
		const name = "far.example.org"
		request := make([]byte, 5+len(name)+2)
		_, _ = io.ReadFull(conn, request[:3])
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, request)
		if strings.Contains(string(request), name) {
			_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
			tunnel(conn, public+":443")
		}
	})
	l.Setenv("ALL_PROXY", "socks5://127.0.0.1")
	l.wantReached("https://far.example.org", allow("far.example.org")...)
}
