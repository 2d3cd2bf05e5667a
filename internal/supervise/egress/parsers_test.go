package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"cordon/internal/base/policy"
)

// A tape is a connection that plays some bytes, and records what is written.
type tape struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (t *tape) Read(buffer []byte) (int, error) { return t.in.Read(buffer) }
func (t *tape) Write(data []byte) (int, error)  { return t.out.Write(data) }

// FuzzHello holds the name that is checked to the one that a real server goes by.
func FuzzHello(f *testing.F) {
	for _, name := range []string{"api.example.com", "192.0.2.1"} {
		client := &tape{in: strings.NewReader("")}
		_ = tls.Client(client, &tls.Config{ServerName: name, CurvePreferences: []tls.CurveID{tls.X25519}}).Handshake()
		f.Add(client.out.Bytes())
		f.Add(append([]byte{21, 3, 1, 0, 2, 1, 90}, client.out.Bytes()...))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		isTLS, name, err := readHello(func(n int) ([]byte, error) {
			if n > longestHello+recordHead {
				t.Fatalf("it asks for %d bytes", n)
			}
			if n > len(stream) {
				return nil, io.EOF
			}
			return stream[:n], nil
		}, true)
		_ = tls.Server(&tape{in: bytes.NewReader(stream)}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if err == nil && (!isTLS || hello.ServerName != "" && hello.ServerName != name) {
				t.Errorf("a server goes by %q, and the gateway by %q", hello.ServerName, name)
			}
			return nil, errors.New("enough")
		}}).Handshake()
	})
}

func FuzzSOCKS(f *testing.F) {
	f.Add([]byte("\x05\x01\x00\x05\x01\x00\x03\x03A.b\x01\xbb"))
	f.Add([]byte("\x05\x02\x02\x00\x05\x01\x00\x01\x7f\x00\x00\x01\x00\x50"))
	f.Add([]byte("\x05\x01\x00\x05\x03\x00\x04"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		to, err := readSOCKS(bytes.NewReader(stream), io.Discard)
		if again, againErr := policy.ParseDestination(to.String(), 0); err == nil && (againErr != nil || again != to || to.Port == 0) {
			t.Errorf("%q asks for %v", stream, to)
		}
	})
}

func FuzzQuery(f *testing.F) {
	f.Add([]byte("\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03api\x07example\x00\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, packet []byte) {
		q, err := parseQuery(packet)
		if err != nil {
			return
		}
		reply, err := q.reply(dnsmessage.RCodeSuccess, netip.MustParseAddr("127.128.0.1"))
		var m dnsmessage.Message
		if err == nil && (m.Unpack(reply) != nil || m.ID != q.header.ID || m.Questions[0].Name.String() != q.Name.String() || len(reply) > 512) {
			t.Errorf("%q got %q", packet, reply)
		}
	})
}

// FuzzRequest checks that a server reads just the one request that was judged.
func FuzzRequest(f *testing.F) {
	f.Add("GET /a?b HTTP/1.1\r\nHost: a\r\nX: y\r\n z\r\n\r\n")
	f.Add("POST http://a/b HTTP/1.1\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\nA: b\r\n\r\nGET / HTTP/1.1\r\n\r\n")
	f.Add("PUT / HTTP/1.0\nContent-Length: 1\n\nab")
	f.Fuzz(func(t *testing.T, stream string) {
		req, err := newMessages(strings.NewReader(stream)).request()
		if err != nil || req.Method == http.MethodConnect {
			return
		}
		req.Trailer, req.Host = nil, "a"
		var out bytes.Buffer
		if req.Write(&out) != nil {
			return
		}
		server := newMessages(&out)
		server.source.applies = false
		got, err := http.ReadRequest(server.Reader)
		if err != nil {
			return
		}
		_, err = io.Copy(io.Discard, got.Body)
		if rest, _ := io.ReadAll(server); err != nil || len(rest)+len(got.Trailer) > 0 || got.Method != req.Method || got.URL.RequestURI() != req.URL.RequestURI() {
			t.Errorf("%q arrives as %s %v, then %q (%v)", stream, got.Method, got.URL, rest, err)
		}
	})
}
