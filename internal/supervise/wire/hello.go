package wire

import (
	"encoding/binary"

	"golang.org/x/crypto/cryptobyte"
)

// maxHelloSize includes the headers of the records that carry the hello. Real hellos have about 2 KiB.
const maxHelloSize = 16 << 10

// These numbers are from RFC 8446 and RFC 6066.
const (
	// A record's header has its content type, two bytes of version and two of length.
	recordHeaderSize = 5
	firstContentType = 20 // change_cipher_spec
	contentHandshake = 22
	lastContentType  = 24 // heartbeat
	majorVersion     = 3  // of SSL 3.0 and of every version of TLS

	messageClientHello = 1

	extensionServerName = 0
)

// A PeekFunc returns the first n bytes of a stream, and waits for them if need be.
type PeekFunc func(n int) ([]byte, error)

// ReadHello reports whether a stream begins with TLS, and returns the server name in its ClientHello, or "" if that
// has none. If expectsTLS is set, a first byte that could begin a TLS record is enough to take the stream for TLS.
func ReadHello(peek PeekFunc, expectsTLS bool) (isTLS bool, name string, err error) {
	first, err := peek(1)
	if err != nil {
		return false, "", err
	}
	if first[0] < firstContentType || first[0] > lastContentType {
		return false, "", nil
	}
	if !expectsTLS {
		if isTLS, err := looksLikeTLS(peek); !isTLS {
			return false, "", err
		}
	}
	message, err := readHandshakeMessage(peek)
	if err != nil {
		return true, "", err
	}
	name, err = parseClientHello(message)
	return true, name, err
}

// looksLikeTLS tells TLS from other protocols whose first byte happens to be a content type. The version is not enough
// for that, because servers accept any version in the first record. So a ClientHello of any version counts too.
func looksLikeTLS(peek PeekFunc) (bool, error) {
	start, err := peek(2)
	if err != nil {
		return false, err
	}
	if start[1] == majorVersion {
		return true, nil
	}
	if start[0] != contentHandshake {
		return false, nil
	}
	start, err = peek(recordHeaderSize + 1)
	if err != nil {
		return false, err
	}
	return recordLength(start) != 0 && start[recordHeaderSize] == messageClientHello, nil
}

func recordLength(header []byte) int { return int(binary.BigEndian.Uint16(header[3:])) }

// readHandshakeMessage joins the contents of the stream's first records, until they hold a whole handshake message.
//
// It accepts only handshake records that are not empty. A server might skip any other record, such as an alert, and
// then go by a hello that has not been checked.
func readHandshakeMessage(peek PeekFunc) ([]byte, error) {
	var message []byte
	end := 0 // of the records that have been read
	for !isWholeMessage(message) {
		stream, err := peek(end + recordHeaderSize)
		if err != nil {
			return nil, err
		}
		header := stream[end:]
		length := recordLength(header)
		if header[0] != contentHandshake || length == 0 {
			return nil, ErrMalformed
		}
		end += recordHeaderSize + length
		if end > maxHelloSize {
			return nil, ErrTooLarge
		}
		stream, err = peek(end)
		if err != nil {
			return nil, err
		}
		message = append(message, stream[end-length:]...)
	}
	return message, nil
}

func isWholeMessage(message cryptobyte.String) bool {
	var body cryptobyte.String
	return message.Skip(1) && message.ReadUint24LengthPrefixed(&body)
}

// parseClientHello returns the server name in a handshake message, or "". It refuses what servers could read in
// different ways: bytes after the end of a structure, and a second name.
func parseClientHello(message cryptobyte.String) (string, error) {
	var messageType uint8
	var hello cryptobyte.String
	if !message.ReadUint8(&messageType) || !message.ReadUint24LengthPrefixed(&hello) {
		return "", ErrMalformed
	}
	if messageType != messageClientHello || !message.Empty() {
		return "", ErrMalformed
	}

	const versionAndRandomSize = 2 + 32
	var sessionID, cipherSuites, compressionMethods, extensions cryptobyte.String
	hasFixedFields := hello.Skip(versionAndRandomSize) &&
		hello.ReadUint8LengthPrefixed(&sessionID) &&
		hello.ReadUint16LengthPrefixed(&cipherSuites) &&
		hello.ReadUint8LengthPrefixed(&compressionMethods)
	if !hasFixedFields {
		return "", ErrMalformed
	}
	if hello.Empty() {
		return "", nil // Before TLS 1.3 the extensions are optional.
	}
	if !hello.ReadUint16LengthPrefixed(&extensions) || !hello.Empty() {
		return "", ErrMalformed
	}
	return findServerName(extensions)
}

func findServerName(extensions cryptobyte.String) (string, error) {
	var name cryptobyte.String
	hasName := false
	for !extensions.Empty() {
		var extensionType uint16
		var data, list cryptobyte.String
		if !extensions.ReadUint16(&extensionType) || !extensions.ReadUint16LengthPrefixed(&data) {
			return "", ErrMalformed
		}
		if extensionType != extensionServerName {
			continue
		}
		if hasName || !data.ReadUint16LengthPrefixed(&list) || !data.Empty() {
			return "", ErrMalformed
		}
		// An entry begins with a byte for its type. It is checked as a host name whatever that says.
		if !list.Skip(1) || !list.ReadUint16LengthPrefixed(&name) || !list.Empty() {
			return "", ErrMalformed
		}
		hasName = true
	}
	return string(name), nil
}
