// Package wire reads the messages by which the gateway learns where a connection leads: a TLS hello, a SOCKS5 request,
// and the head of an HTTP request or reply. All of them are hostile, so each has a bound on its size, and no error
// quotes any of it. The package decides nothing, and opens no connection.
package wire

import "errors"

// These errors end a sentence such as "its TLS hello is ...".
var (
	ErrTooLarge  = errors.New("too large")
	ErrMalformed = errors.New("malformed")
)
