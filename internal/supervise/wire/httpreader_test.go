package wire

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestBadRequestsAreRefusedWithoutBeingQuoted(t *testing.T) {
	const start = "GET / HTTP/1.1\r\n"
	for stream, want := range map[string]error{
		start + "X: " + strings.Repeat("x", 2*MaxHeadSize) + "\r\n\r\n": ErrTooLarge,
		start + strings.Repeat("X: y\r\n", 4*MaxHeadLines) + "\r\n":     ErrTooLarge,
		start + "Content-Length : 1\r\n\r\n":                            ErrMalformed,
		"GET a:b HTTP/1.1\r\n\r\n":                                      ErrMalformed,
		"PRI * HTTP/2.0\r\n\r\n":                                        ErrMalformed,
		"secret\r\n\r\n":                                                ErrMalformed,
		start:                                                           io.ErrUnexpectedEOF,
	} {
		if _, err := NewHTTPReader(strings.NewReader(stream)).ReadRequest(); !errors.Is(err, want) {
			t.Errorf("%.40q: got %v, want %v", stream, err, want)
		}
	}
}
