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

// The limits of an HTTP message's head. Each may be passed by what one buffer holds.
const longestHead, mostHeadLines = 32 << 10, 256

// A messages reads HTTP. Its limits apply from expectHead until a head has been read.
type messages struct {
	*bufio.Reader
	source *headLimit
}

type headLimit struct {
	io.Reader
	applies      bool
	bytes, lines int
}

func newMessages(from io.Reader) *messages {
	source := &headLimit{Reader: from, applies: true}
	return &messages{bufio.NewReaderSize(source, 2<<10), source}
}

// Read is called only once all that came before was used, so all of that was head.
func (l *headLimit) Read(buffer []byte) (int, error) {
	if l.isPassed() {
		return 0, errTooLarge
	}
	n, err := l.Reader.Read(buffer)
	if l.applies {
		l.bytes, l.lines = l.bytes+n, l.lines+bytes.Count(buffer[:n], []byte("\n"))
	}
	return n, err
}

func (l *headLimit) isPassed() bool {
	return l.applies && (l.bytes > longestHead || l.lines > mostHeadLines)
}

func (m *messages) expectHead() { *m.source = headLimit{Reader: m.source.Reader, applies: true} }

// endHead puts err in words that quote nothing of the message.
func (m *messages) endHead(err error) error {
	passed := m.source.isPassed()
	m.source.applies = false
	_, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case err == nil || isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case passed:
		return errTooLarge
	}
	return errMalformed
}

func (m *messages) request() (*http.Request, error) {
	req, err := http.ReadRequest(m.Reader)
	if err = m.endHead(err); err != nil {
		return nil, err
	}
	for name := range req.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errMalformed
		}
	}
	if req.ProtoMajor != 1 || req.URL.Opaque != "" {
		return nil, errMalformed
	}
	return req, nil
}

func (m *messages) response(to *http.Request) (*http.Response, error) {
	m.expectHead()
	reply, err := http.ReadResponse(m.Reader, to)
	return reply, m.endHead(err)
}
