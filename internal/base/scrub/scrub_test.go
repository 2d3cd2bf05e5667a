package scrub

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const secret = "dummy/s3cret+0123456789"

var set = Set{}.With(secret)

func asterisks(text string) string { return strings.Repeat("*", len(text)) }

func TestEachSpellingIsScrubbed(t *testing.T) {
	for _, text := range []string{secret, "dummy%2Fs3cret%2B0123456789", `dummy\/s3cret+0123456789`} {
		if got := set.Scrub("<" + text + ">"); got != "<"+asterisks(text)+">" {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, user := range []string{"", "a", "ab"} {
		login := base64.StdEncoding.EncodeToString([]byte(user + ":" + secret))
		if got := set.Scrub(login); strings.Count(got, "*") < len(secret) {
			t.Errorf("the login of %q became %q", user, got)
		}
	}
}

func TestASecretThatHoldsAnotherIsScrubbedWhole(t *testing.T) {
	both := Set{}.With("s3cret").Union(set)
	if got := both.Scrub(secret + " s3cret"); got != asterisks(secret)+" ******" {
		t.Errorf("got %q", got)
	}
}

func TestAnEmptySecretMatchesNothing(t *testing.T) {
	empty := Set{}.With("")
	if empty.Scrub("text") != "text" || empty.OccursIn("text") {
		t.Error("the empty secret has matched")
	}
}

func TestOccursInIgnoresCase(t *testing.T) {
	if !set.OccursIn("X-"+strings.ToUpper(secret)) || set.OccursIn(secret[1:]) {
		t.Error("want a match for the whole secret in capitals, and none for a part of it")
	}
}

// What is held back must not tell whether a guess was right.
func TestPiecesDoNotDependOnTheSecret(t *testing.T) {
	for _, guess := range []string{"dummy/", "dummyX"} {
		var out bytes.Buffer
		w := set.NewWriter(&out)
		_, _ = w.Write([]byte("text " + guess))
		w.Abandon()
		if out.String() != "text " {
			t.Errorf("%q has passed after the guess %q", &out, guess)
		}
	}
}

func TestAStalledStreamKeepsOnlyTheStartOfASecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		w := set.NewWriter(&out)
		_, _ = w.Write([]byte("key=" + secret[:6]))
		time.Sleep(2 * stallTimeout)
		synctest.Wait()
		if out.String() != "key=" {
			t.Errorf("%q has passed during the stall", &out)
		}
		_, _ = w.Write([]byte(secret[6:]))
		if err := w.Close(); err != nil || out.String() != "key="+asterisks(secret) {
			t.Errorf("got %q (%v)", &out, err)
		}
	})
}

func TestFramesThatCannotBeSearchedAreRefused(t *testing.T) {
	for name, frame := range map[string]string{
		"compressed":       "\xc1\x01a",
		"masked":           "\x81\x81\x00\x00\x00\x00a",
		"too long":         "\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff",
		"length cut short": "\x82\x7e",
	} {
		var out bytes.Buffer
		if err := set.CopyFrames(&out, strings.NewReader(frame)); !errors.Is(err, errFrame) || out.Len() != 0 {
			t.Errorf("%s: %q has passed (%v)", name, &out, err)
		}
	}
}

// addSeeds adds texts to go before and after the secret, with each small size of the pieces.
func addSeeds(f *testing.F) {
	for size := range byte(40) {
		f.Add("a dummy/", " and "+secret+secret+"\nend", size)
	}
}

// FuzzWriter checks that a stream is scrubbed just as the whole text would be, however it is cut.
func FuzzWriter(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, before, after string, size byte) {
		text := before + secret + after
		var out bytes.Buffer
		w := set.NewWriter(&out)
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			_, _ = w.Write(piece)
		}
		err := w.Close()
		if err != nil || out.String() != set.Scrub(text) || strings.Contains(out.String(), secret) {
			t.Errorf("%q became %q (%v)", text, &out, err)
		}
	})
}

// fragments returns a text message as frames of one size, with a ping after each.
func fragments(message string, size int) io.Reader {
	const opText, opContinuation, opPing = 1, 0, 9
	var frames []byte
	opcode := byte(opText)
	for piece := range slices.Chunk([]byte(message), size) {
		frames = frameHeader{firstByte: opcode, length: int64(len(piece))}.appendTo(frames)
		frames = append(frames, piece...)
		frames = append(frames, bitFinal|opPing, 1, '!')
		opcode = opContinuation
	}
	return bytes.NewReader(append(frames, bitFinal|opContinuation, 0))
}

// FuzzFragments is FuzzWriter for a WebSocket message. The size 255 stands for one large frame.
func FuzzFragments(f *testing.F) {
	addSeeds(f)
	f.Add(strings.Repeat("x", 8180), strings.Repeat("y", 70_000), byte(255))
	f.Fuzz(func(t *testing.T, before, after string, size byte) {
		message := before + secret + after
		frameSize := int(size) + 1
		if size == 255 {
			frameSize = len(message)
		}
		var out, got bytes.Buffer
		err := set.CopyFrames(&out, fragments(message, frameSize))

		var header frameHeader
		for err == nil && out.Len() > 0 {
			header, err = readFrameHeader(&out)
			payload := out.Next(int(header.length))
			if header.firstByte&bitControl == 0 {
				got.Write(payload)
			}
		}
		if err != nil || header.firstByte != bitFinal || got.String() != set.Scrub(message) {
			t.Errorf("%q became %q (%v)", message, &got, err)
		}
	})
}

// FuzzFrames checks that any stream which is accepted becomes valid frames.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x81\x17" + secret + "\x01\x7e\x00\x01a"))
	f.Add([]byte("\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var out bytes.Buffer
		if set.CopyFrames(&out, bytes.NewReader(stream)) == nil && set.CopyFrames(io.Discard, &out) != nil {
			t.Errorf("%q became frames that cannot be read", stream)
		}
	})
}
