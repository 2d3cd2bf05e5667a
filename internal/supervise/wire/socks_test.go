package wire

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

const socksGreeting = "\x05\x01\x00"

var socksCases = map[string]struct {
	stream, to string
	// lastReply is how the last reply begins.
	lastReply string
	err       error
}{
	"a name":        {socksGreeting + "\x05\x01\x00\x03\x03A.b\x01\xbb", "a.b:443", "\x05\x00", nil},
	"an address":    {"\x05\x02\x02\x00\x05\x01\x00\x01\x7f\x00\x00\x01\x00\x50", "127.0.0.1:80", "\x05\x00", nil},
	"only a login":  {"\x05\x01\x02", "", "\x05\xff", ErrMalformed},
	"UDP":           {socksGreeting + "\x05\x03\x00\x03\x01a\x00\x50", "", "\x05\x07", ErrMalformed},
	"port 0":        {socksGreeting + "\x05\x01\x00\x03\x01a\x00\x00", "", "\x05\x04", ErrMalformed},
	"no valid name": {socksGreeting + "\x05\x01\x00\x03\x03a b\x00\x50", "", "\x05\x04", ErrMalformed},
	"cut short":     {socksGreeting + "\x05\x01\x00\x04", "", "\x05\x00", io.EOF},
}

// A lastWrite keeps only what was written last.
type lastWrite string

func (w *lastWrite) Write(data []byte) (int, error) {
	*w = lastWrite(data)
	return len(data), nil
}

func TestReadSOCKS(t *testing.T) {
	for name, c := range socksCases {
		var reply lastWrite
		to, err := ReadSOCKS(strings.NewReader(c.stream), &reply)
		if !errors.Is(err, c.err) || (err == nil && to.String() != c.to) {
			t.Errorf("%s: got %v, %v; want %s, %v", name, to, err, c.to, c.err)
		}
		if !strings.HasPrefix(string(reply), c.lastReply) {
			t.Errorf("%s: the last reply is %q, want %q", name, reply, c.lastReply)
		}
	}
}

// FuzzSOCKS checks that a destination which is accepted has a port, and is in the form that the policy's rules match.
func FuzzSOCKS(f *testing.F) {
	for _, c := range socksCases {
		f.Add([]byte(c.stream))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		to, err := ReadSOCKS(bytes.NewReader(stream), io.Discard)
		if err != nil {
			return
		}
		if again, err := policy.ParseDestination(to.String(), 0); err != nil || again != to || to.Port == 0 {
			t.Errorf("%q asks for %v", stream, to)
		}
	})
}
