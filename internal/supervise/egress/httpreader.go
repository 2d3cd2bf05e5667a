package egress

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
	maxHeadSize  = 32 << 10
	maxHeadLines = 256
)

// An httpReader reads HTTP/1 messages. It limits the size of each head, which net/http's parsers do not.
type httpReader struct {
	*bufio.Reader
	limit *headLimit
}

func newHTTPReader(from io.Reader) *httpReader {
	limit := &headLimit{from: from, isActive: true}
	return &httpReader{Reader: bufio.NewReaderSize(limit, smallBuffer), limit: limit}
}

// A headLimit sits beneath the buffer of an httpReader, and counts what that reads while a head is expected.
type headLimit struct {
	from         io.Reader
	isActive     bool
	bytes, lines int
}

// Read checks the limit before it reads, not after. The parser asks for more only when it has used all earlier bytes,
// so only then is it certain that those were part of the head and not of a body.
func (l *headLimit) Read(buffer []byte) (int, error) {
	if l.isExceeded() {
		return 0, errTooLarge
	}
	n, err := l.from.Read(buffer)
	if l.isActive {
		l.bytes += n
		l.lines += bytes.Count(buffer[:n], []byte("\n"))
	}
	return n, err
}

func (l *headLimit) isExceeded() bool {
	return l.isActive && (l.bytes > maxHeadSize || l.lines > maxHeadLines)
}

// expectHead starts to count a new head. A new reader counts already.
func (r *httpReader) expectHead() { *r.limit = headLimit{from: r.limit.from, isActive: true} }

// endHead lifts the limit for the body. It replaces an error of the parser's, which may quote a secret from the
// message, by errTooLarge or errMalformed.
func (r *httpReader) endHead(err error) error {
	wasExceeded := r.limit.isExceeded()
	r.limit.isActive = false
	_, isNetworkError := errors.AsType[*net.OpError](err)
	hasEnded := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case err == nil || isNetworkError || hasEnded:
		return err
	case wasExceeded:
		return errTooLarge
	default:
		return errMalformed
	}
}

// readRequest reads the head of a request. For any but the first, the caller must have called expectHead before it
// peeked at the request.
func (r *httpReader) readRequest() (*http.Request, error) {
	req, err := http.ReadRequest(r.Reader)
	if err = r.endHead(err); err != nil {
		return nil, err
	}
	for name := range req.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errMalformed
		}
	}
	// An opaque URL, such as "a:b", would be sent as it is, and not as the path that was checked.
	if req.ProtoMajor != 1 || req.URL.Opaque != "" {
		return nil, errMalformed
	}
	return req, nil
}

// readReply reads the head of a reply to req.
func (r *httpReader) readReply(req *http.Request) (*http.Response, error) {
	r.expectHead()
	reply, err := http.ReadResponse(r.Reader, req)
	return reply, r.endHead(err)
}
