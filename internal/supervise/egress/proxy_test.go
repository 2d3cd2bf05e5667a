package egress

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

func listenOnLoopback(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// throughProxy starts a gateway that allows one address, sends its proxy a stream, and half-closes the connection.
// It returns all that comes back, and the gateway, which is closed by then.
func throughProxy(t *testing.T, allowed, stream string) (string, *Gateway) {
	t.Helper()
	g := New(&policy.Network{Allow: hostRules(t, allowed)}, Options{})
	defer g.Close()
	listener := listenOnLoopback(t)
	if err := g.OpenProxy(listener); err != nil {
		t.Fatal(err)
	}
	client, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	if _, err := io.WriteString(client, stream); err != nil {
		t.Fatal(err)
	}
	_ = client.CloseWrite()
	received, err := io.ReadAll(client)
	if err != nil {
		t.Fatal(err)
	}
	return string(received), g
}

func TestATunnelPassesOnAHalfCloseAndCountsItsBytes(t *testing.T) {
	server := listenOnLoopback(t)
	go func() {
		conn, err := server.Accept()
		if err != nil {
			return
		}
		size, _ := io.Copy(io.Discard, conn) // This ends only with the client's half-close.
		_, _ = fmt.Fprint(conn, size)
		_ = conn.Close()
	}()
	const size = 3_000_000
	addr := server.Addr().String()
	got, g := throughProxy(t, addr, "CONNECT "+addr+" HTTP/1.1\r\n\r\n"+strings.Repeat("x", size))

	if want := "HTTP/1.1 200 Connection established\r\n\r\n3000000"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	volume := g.Traffic.Report().Connections[0].Volume
	if volume.Sent != size || volume.Received != int64(len("3000000")) {
		t.Errorf("counted %+v", volume)
	}
}

func TestEachRequestOfAConnectionIsJudged(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = fmt.Fprintf(w, "<%s|%s>", req.RequestURI, req.Header.Get("Proxy-Authorization"))
	}))
	defer server.Close()
	forbidden := listenOnLoopback(t).Addr().String()
	got, g := throughProxy(t, server.Listener.Addr().String(),
		"GET "+server.URL+"/a%2Fb HTTP/1.1\r\nProxy-Authorization: x\r\n\r\n"+
			"GET http://"+forbidden+"/ HTTP/1.1\r\n\r\n")

	if !strings.HasPrefix(got, "HTTP/1.1 200 ") || !strings.Contains(got, "</a%2Fb|>HTTP/1.1 403 ") {
		t.Errorf("got %q, want a reply and then a refusal", got)
	}
	if refusals := g.Traffic.Report().Refusals; len(refusals) != 1 || refusals[0].To.String() != forbidden {
		t.Errorf("the refusals are %v", refusals)
	}
}
