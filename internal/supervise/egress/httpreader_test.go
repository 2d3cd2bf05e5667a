package egress

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestBadRequestsAreRefusedWithoutBeingQuoted(t *testing.T) {
	const start = "GET / HTTP/1.1\r\n"
	for stream, want := range map[string]error{
		start + "X: " + strings.Repeat("x", 2*maxHeadSize) + "\r\n\r\n": errTooLarge,
		start + strings.Repeat("X: y\r\n", 4*maxHeadLines) + "\r\n":     errTooLarge,
		start + "Content-Length : 1\r\n\r\n":                            errMalformed,
		"GET a:b HTTP/1.1\r\n\r\n":                                      errMalformed,
		"PRI * HTTP/2.0\r\n\r\n":                                        errMalformed,
		"secret\r\n\r\n":                                                errMalformed,
		start:                                                           io.ErrUnexpectedEOF,
	} {
		if _, err := newHTTPReader(strings.NewReader(stream)).readRequest(); !errors.Is(err, want) {
			t.Errorf("%.40q: got %v, want %v", stream, err, want)
		}
	}
}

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
		req, err := newHTTPReader(strings.NewReader(good)).readRequest()
		if err != nil {
			t.Fatalf("a good request is refused: %v", err)
		}
		got, body := forwardToServer(t, req)
		if got == nil || got.Method != http.MethodPost || got.RequestURI != "/a%2Fb?c" || body != stream {
			t.Errorf("a good request arrives as %v with the body %q", got, body)
		}

		req, err = newHTTPReader(strings.NewReader(stream)).readRequest()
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
	var wire bytes.Buffer
	if req.Write(&wire) != nil {
		return nil, ""
	}
	server := bufio.NewReader(&wire)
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
