package scrub

import (
	"bytes"
	"encoding/base64"
	"io"
	"slices"
	"strings"
	"testing"
)

const secret = "dummy/s3cret+0123456789"

var set = Set{}.With(secret)

func TestSpellings(t *testing.T) {
	for _, text := range []string{secret, "dummy%2Fs3cret%2B0123456789", `dummy\/s3cret+0123456789`} {
		if got := set.Text("<" + text + ">"); got != "<"+strings.Repeat("*", len(text))+">" {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, user := range []string{"", "a", "ab"} {
		if got := set.Text(base64.StdEncoding.EncodeToString([]byte(user + ":" + secret))); strings.Count(got, "*") < len(secret) {
			t.Errorf("the login of %q became %q", user, got)
		}
	}
}

// What is held back must not tell whether a guess was right.
func TestPiecesDoNotDependOnTheSecret(t *testing.T) {
	passed := func(guess string) int {
		var out bytes.Buffer
		w := set.NewWriter(&out)
		_, _ = w.Write([]byte("text " + guess))
		w.Abandon()
		return out.Len()
	}
	if right, wrong := passed("dummy/"), passed("dummyX"); right != wrong {
		t.Errorf("%d bytes pass after a right guess, and %d after a wrong one", right, wrong)
	}
}

func seed(f *testing.F) {
	for size := range byte(40) {
		f.Add("a dummy/", " and "+secret+secret+"\nend", size)
	}
}

func FuzzWriter(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, before, after string, size byte) {
		var out bytes.Buffer
		text, w := before+secret+after, set.NewWriter(&out)
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			_, _ = w.Write(piece)
		}
		if _ = w.Close(); out.String() != set.Text(text) || strings.Contains(out.String(), secret) {
			t.Errorf("%q became %q", text, &out)
		}
	})
}

func FuzzFragments(f *testing.F) {
	seed(f)
	f.Add(strings.Repeat("x", 8180), strings.Repeat("y", 70_000), byte(255))
	f.Fuzz(func(t *testing.T, before, after string, size byte) {
		const text, ping = 1, 9
		message := before + secret + after
		var in, out, got bytes.Buffer
		first, length := byte(text), int(size)+1
		if size == 255 {
			length = len(message)
		}
		for piece := range slices.Chunk([]byte(message), length) {
			in.Write(append(appendFrameHead(nil, first, int64(len(piece))), piece...))
			in.Write([]byte{final | ping, 1, '!'})
			first = 0
		}
		in.Write([]byte{final, 0})
		err := set.CopyFrames(&out, &in)
		for err == nil && out.Len() > 0 {
			var n int64
			if first, n, err = readFrameHead(&out); first&control != 0 {
				out.Next(int(n))
			} else {
				got.Write(out.Next(int(n)))
			}
		}
		if err != nil || first != final || got.String() != set.Text(message) {
			t.Errorf("%q became %q (%v)", message, &got, err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x81\x17" + secret + "\x01\x7e\x00\x01a\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var out bytes.Buffer
		if set.CopyFrames(&out, bytes.NewReader(stream)) == nil && set.CopyFrames(io.Discard, &out) != nil {
			t.Errorf("%q became frames that cannot be read", stream)
		}
	})
}
