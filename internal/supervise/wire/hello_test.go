package wire

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/cryptobyte"
)

// A scriptedConn is a connection that reads from in, and keeps what is written.
type scriptedConn struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (c *scriptedConn) Read(buffer []byte) (int, error) { return c.in.Read(buffer) }
func (c *scriptedConn) Write(data []byte) (int, error)  { return c.out.Write(data) }

// realHello returns the record with which Go's TLS client begins.
func realHello(name string) []byte {
	conn := &scriptedConn{in: strings.NewReader("")}
	_ = tls.Client(conn, &tls.Config{ServerName: name, CurvePreferences: []tls.CurveID{tls.X25519}}).Handshake()
	return conn.out.Bytes()
}

// helloWithNames returns a ClientHello message that has a server_name extension for each name.
func helloWithNames(names ...string) []byte {
	var b cryptobyte.Builder
	b.AddUint8(messageClientHello)
	b.AddUint24LengthPrefixed(func(b *cryptobyte.Builder) {
		b.AddBytes(make([]byte, 2+32+1+2+1)) // the version, the random bytes and three empty lists
		b.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) {
			for _, name := range names {
				size := byte(len(name))
				b.AddBytes(append([]byte{0, extensionServerName, 0, size + 5, 0, size + 3, 0, 0, size}, name...))
			}
		})
	})
	return b.BytesOrPanic()
}

// inRecords cuts a message into handshake records of at most size bytes each.
func inRecords(message []byte, size int) []byte {
	var stream []byte
	for piece := range slices.Chunk(message, size) {
		stream = append(stream, contentHandshake, majorVersion, 1, byte(len(piece)>>8), byte(len(piece)))
		stream = append(stream, piece...)
	}
	return stream
}

func readHelloIn(t *testing.T, stream []byte, expectsTLS bool) (isTLS bool, name string, err error) {
	t.Helper()
	return ReadHello(func(n int) ([]byte, error) {
		if n > maxHelloSize+recordHeaderSize {
			t.Fatalf("it asks for %d bytes", n)
		}
		if n > len(stream) {
			return nil, io.EOF
		}
		return stream[:n], nil
	}, expectsTLS)
}

func TestReadHello(t *testing.T) {
	good := helloWithNames("a.example")
	oddVersion := inRecords(good, 1000)
	oddVersion[1] = 0
	alert, emptyRecord := []byte{21, 3, 1, 0, 2, 1, 90}, []byte{22, 3, 1, 0, 0}
	for name, c := range map[string]struct {
		stream []byte
		isTLS  bool
		name   string
		err    error
	}{
		"Go's own":              {realHello("a.example"), true, "a.example", nil},
		"no name":               {realHello("192.0.2.1"), true, "", nil},
		"a byte in each record": {inRecords(good, 1), true, "a.example", nil},
		"an odd version":        {oddVersion, true, "a.example", nil},
		"ssh":                   {[]byte("SSH-2.0-x\r\n"), false, "", nil},
		"a length of 22":        {[]byte{22, 0, 0, 0, 0, 1}, false, "", nil},
		"after an alert":        {slices.Concat(alert, inRecords(good, 1000)), true, "", ErrMalformed},
		"after an empty record": {slices.Concat(emptyRecord, inRecords(good, 1000)), true, "", ErrMalformed},
		"two names":             {inRecords(helloWithNames("", "b.example"), 1000), true, "", ErrMalformed},
		"two hellos":            {inRecords(slices.Concat(good, good), 1000), true, "", ErrMalformed},
		"cut short":             {inRecords(good, 1000)[:20], true, "", io.EOF},
		"too large":             {[]byte{22, 3, 1, 0x40, 0}, true, "", ErrTooLarge},
	} {
		isTLS, got, err := readHelloIn(t, c.stream, false)
		if isTLS != c.isTLS || got != c.name || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %q, %v; want %v, %q, %v", name, isTLS, got, err, c.isTLS, c.name, c.err)
		}
	}
}

// nameSeenByServer returns the name that Go's TLS server finds in a stream, or "".
func nameSeenByServer(stream []byte) (name string) {
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, errors.New("the hello is enough")
	}}
	_ = tls.Server(&scriptedConn{in: bytes.NewReader(stream)}, config).Handshake()
	return name
}

// FuzzHello checks two things. A real hello is accepted and its name is read, however it is cut into records and
// whatever follows it. And if any stream is accepted, a real server finds no other name in it than the gateway.
func FuzzHello(f *testing.F) {
	message := realHello("api.example.com")[recordHeaderSize:]
	for _, name := range []string{"api.example.com", "192.0.2.1"} {
		f.Add(realHello(name), byte(0))
		f.Add(append([]byte{21, 3, 1, 0, 2, 1, 90}, realHello(name)...), byte(255))
	}
	f.Fuzz(func(t *testing.T, stream []byte, recordSize byte) {
		isTLS, name, err := readHelloIn(t, append(inRecords(message, int(recordSize)+1), stream...), true)
		if !isTLS || name != "api.example.com" || err != nil {
			t.Errorf("a real hello is read as %v, %q, %v", isTLS, name, err)
		}

		_, name, err = readHelloIn(t, stream, true)
		if byServer := nameSeenByServer(stream); err == nil && byServer != "" && byServer != name {
			t.Errorf("a server goes by %q, and the gateway by %q", byServer, name)
		}
	})
}
