package egress

import "slices"

// longestHello takes in the headers of its records. Real ones have 2 KiB.
const longestHello = 16 << 10

// The numbers of TLS that matter here.
const (
	firstRecordType, handshakeRecord, lastRecordType = 20, 22, 24
	recordHead, messageHead                          = 5, 4
	clientHello                                      = 1
	serverNameExtension                              = 0
)

// readHello finds the name in the TLS hello that a stream begins with, if it does.
// peek returns the stream's first n bytes. Where TLS is expected, less is taken for it.
//
// It is strict, as a server might skip an odd record and go by a hello after it.
func readHello(peek func(n int) ([]byte, error), expected bool) (isTLS bool, name string, err error) {
	start, err := peek(1)
	if err != nil || start[0] < firstRecordType || start[0] > lastRecordType {
		return false, "", err
	}
	if !expected {
		if looks, err := looksLikeTLS(peek); !looks {
			return false, "", err
		}
	}
	var message []byte
	for end := 0; len(message) < messageHead || len(message) < messageHead+number(message[1:messageHead]); {
		stream, err := peek(end + recordHead)
		if err != nil {
			return true, "", err
		}
		length := number(stream[end+3:])
		if stream[end] != handshakeRecord || length == 0 {
			return true, "", errMalformed
		}
		if end += recordHead + length; end > longestHello {
			return true, "", errTooLarge
		}
		if stream, err = peek(end); err != nil {
			return true, "", err
		}
		message = append(message, stream[end-length:]...)
	}
	name, err = serverName(message)
	return true, name, err
}

// looksLikeTLS goes by the version or else by the kind of message, as servers take any version in a first record.
func looksLikeTLS(peek func(n int) ([]byte, error)) (bool, error) {
	start, err := peek(2)
	if err != nil || start[1] == 3 || start[0] != handshakeRecord {
		return err == nil && start[1] == 3, err
	}
	start, err = peek(recordHead + 1)
	return err == nil && start[3]|start[4] != 0 && start[recordHead] == clientHello, err
}

func serverName(message []byte) (name string, err error) {
	const versionAndRandom = 2 + 32
	broken := false
	whole := fields{message, &broken}
	isHello := number(whole.take(1)) == clientHello
	hello := whole.sized(3)
	hello.take(versionAndRandom)
	_, _, _ = hello.sized(1), hello.sized(2), hello.sized(1) // the session, the ciphers, the compression
	var names [][]byte
	if len(hello.rest) > 0 {
		for extensions := hello.sized(2); len(extensions.rest) > 0; {
			if kind, data := number(extensions.take(2)), extensions.sized(2); kind == serverNameExtension {
				list := data.sized(2)
				list.take(1)
				names = append(names, list.sized(2).rest)
				broken = broken || len(list.rest)+len(data.rest) > 0
			}
		}
	}
	if broken || !isHello || len(whole.rest)+len(hello.rest) > 0 || len(names) > 1 {
		return "", errMalformed
	}
	return string(slices.Concat(names...)), nil
}

// fields reads a structure. Past its end it sets broken, and is empty.
type fields struct {
	rest   []byte
	broken *bool
}

func (f *fields) take(n int) (taken []byte) {
	if n > len(f.rest) {
		f.rest, *f.broken = nil, true
		return nil
	}
	taken, f.rest = f.rest[:n], f.rest[n:]
	return taken
}

// sized takes a part whose length stands before it, in n bytes.
func (f *fields) sized(n int) fields { return fields{f.take(number(f.take(n))), f.broken} }

func number(bigEndian []byte) (n int) {
	for _, b := range bigEndian {
		n = n<<8 | int(b)
	}
	return n
}
