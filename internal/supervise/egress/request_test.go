package egress

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"cordon/internal/supervise/wire"
)

// FuzzRequest checks two things. A good request is accepted and read right, with any bytes as its body. And if any
// stream is accepted, a server reads just that one request from what the gateway writes.
func FuzzRequest(f *testing.F) {
	f.Add("GET /a?b HTTP/1.1\r\nHost: a\r\nX: y\r\n z\r\n\r\n")
	f.Add("POST http://a/b HTTP/1.1\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n" +
		"1\r\nx\r\n0\r\nA: b\r\n\r\nGET / HTTP/1.1\r\n\r\n")
	f.Add("PUT /a%2Fb|c HTTP/1.0\nContent-Length: 1\n\nab")
	f.Add(strings.Repeat("a body may be larger than a head\n", 2000))
	f.Fuzz(func(t *testing.T, stream string) {
		good := fmt.Sprintf("POST /a%%2Fb?c HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", len(stream), stream)
		req, err := wire.NewHTTPReader(strings.NewReader(good)).ReadRequest()
		if err != nil {
			t.Fatalf("a good request is refused: %v", err)
		}
		got, body := forwardToServer(t, req)
		if got == nil || got.Method != http.MethodPost || got.RequestURI != "/a%2Fb?c" || body != stream {
			t.Errorf("a good request arrives as %v with the body %q", got, body)
		}

		req, err = wire.NewHTTPReader(strings.NewReader(stream)).ReadRequest()
		if err != nil || req.Method == http.MethodConnect {
			return
		}
		got, _ = forwardToServer(t, req)
		if got != nil && (got.Method != req.Method || got.URL.RequestURI() != req.URL.RequestURI()) {
			t.Errorf("%q arrives as %s %v", stream, got.Method, got.URL)
		}
	})
}

// forwardToServer writes a request as the gateway does, and returns what a server reads, or nil if it reads none.
// The test fails if anything comes after the request's body.
func forwardToServer(t *testing.T, req *http.Request) (got *http.Request, body string) {
	t.Helper()
	cleanRequest(req)
	req.Host = "a"
	var sent bytes.Buffer
	if req.Write(&sent) != nil {
		return nil, ""
	}
	server := bufio.NewReader(&sent)
	got, err := http.ReadRequest(server)
	if err != nil {
		return nil, ""
	}
	content, err := io.ReadAll(got.Body)
	rest, _ := io.ReadAll(server)
	if err != nil || len(rest) > 0 || len(got.Trailer) > 0 {
		t.Errorf("after the body the server finds %q and the trailers %v (%v)", rest, got.Trailer, err)
	}
	return got, string(content)
}
