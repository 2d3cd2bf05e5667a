package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"

	"golang.org/x/net/http/httpguts"
)

// The head of an HTTP message is its first line and its headers. Either limit on it may be exceeded by what one
// buffer holds.
const (
	MaxHeadSize  = 32 << 10
	MaxHeadLines = 256
)

// bufferSize is small, as a thousand connections may each have two readers.
const bufferSize = 2 << 10

// An HTTPReader reads HTTP/1 messages. It limits the size of each head, which net/http's parsers do not.
type HTTPReader struct {
	*bufio.Reader
	limit *headLimit
}

// NewHTTPReader returns a reader that expects a head.
func NewHTTPReader(from io.Reader) *HTTPReader {
	limit := &headLimit{from: from, isActive: true}
	return &HTTPReader{Reader: bufio.NewReaderSize(limit, bufferSize), limit: limit}
}

// A headLimit sits beneath the buffer of an HTTPReader, and counts what that reads while a head is expected.
type headLimit struct {
	from         io.Reader
	isActive     bool
	bytes, lines int
}

// Read checks the limit before it reads, not after. The parser asks for more only when it has used all earlier bytes,
// so only then is it certain that those were part of the head and not of a body.
func (l *headLimit) Read(buffer []byte) (int, error) {
	if l.isExceeded() {
		return 0, ErrTooLarge
	}
	n, err := l.from.Read(buffer)
	if l.isActive {
		l.bytes += n
		l.lines += bytes.Count(buffer[:n], []byte("\n"))
	}
	return n, err
}

func (l *headLimit) isExceeded() bool {
	return l.isActive && (l.bytes > MaxHeadSize || l.lines > MaxHeadLines)
}

// ExpectHead starts to count a new head. A new reader counts already.
func (r *HTTPReader) ExpectHead() { *r.limit = headLimit{from: r.limit.from, isActive: true} }

// endHead lifts the limit for the body. It replaces an error of the parser's, which may quote a secret from the
// message, by ErrTooLarge or ErrMalformed.
func (r *HTTPReader) endHead(err error) error {
	wasExceeded := r.limit.isExceeded()
	r.limit.isActive = false
	_, isNetworkError := errors.AsType[*net.OpError](err)
	hasEnded := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case err == nil || isNetworkError || hasEnded:
		return err
	case wasExceeded:
		return ErrTooLarge
	default:
		return ErrMalformed
	}
}

// ReadRequest reads the head of a request. For any but the first, the caller must have called ExpectHead before it
// peeked at the request.
func (r *HTTPReader) ReadRequest() (*http.Request, error) {
	req, err := http.ReadRequest(r.Reader)
	if err = r.endHead(err); err != nil {
		return nil, err
	}
	for name := range req.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, ErrMalformed
		}
	}
	// An opaque URL, such as "a:b", would be sent as it is, and not as the path that was checked.
	if req.ProtoMajor != 1 || req.URL.Opaque != "" {
		return nil, ErrMalformed
	}
	return req, nil
}

// ReadReply reads the head of a reply to req.
func (r *HTTPReader) ReadReply(req *http.Request) (*http.Response, error) {
	r.ExpectHead()
	reply, err := http.ReadResponse(r.Reader, req)
	return reply, r.endHead(err)
}
