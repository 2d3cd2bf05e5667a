package run

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

func TestACaptureKeepsTheStartAndTheEnd(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyz"
	for limit, want := range map[int64]string{
		0:  alphabet,
		27: alphabet,
		26: alphabet,
		25: "abcdefghijklm\n[cordon: 1 bytes left out]\nopqrstuvwxyz",
		5:  "abc\n[cordon: 21 bytes left out]\nyz",
		1:  "a\n[cordon: 25 bytes left out]\n",
	} {
		for size := 1; size <= len(alphabet); size++ {
			c, err := newCapture(limit)
			if err != nil {
				t.Fatal(err)
			}
			// The pipe would join the writes, so they go to the capture itself.
			for chunk := range slices.Chunk([]byte(alphabet), size) {
				if n, err := c.Write(chunk); n != len(chunk) || err != nil {
					t.Fatal(n, err)
				}
				if limit > 0 && len(c.head)+len(c.tail) > 2*int(limit) {
					t.Errorf("with a limit of %d, %d bytes are held", limit, len(c.head)+len(c.tail))
				}
			}
			if got, truncated := c.finish(); got != want || truncated != (want != alphabet) {
				t.Errorf("limit %d, writes of %d: got %q, %t; want %q", limit, size, got, truncated, want)
			}
		}
	}
}

func openStreamsFor(t *testing.T, output Output) (*run, [3]*os.File) {
	t.Helper()
	spec := &policy.Spec{Limits: map[policy.Resource]policy.Limit{policy.Output: {Amount: 4}}}
	r := &run{spec: spec, request: Request{Output: output}}
	streams, err := r.openStreams()
	if err != nil {
		t.Fatal(err)
	}
	return r, streams
}

func TestEachStreamIsCapturedByItself(t *testing.T) {
	r, streams := openStreamsFor(t, Captured)
	// This is more than a pipe holds, so it would block if the capture stopped reading at its limit.
	for fd, text := range map[int]string{1: "<" + strings.Repeat(".", 200_002) + ">", 2: "err"} {
		if _, err := streams[fd].WriteString(text); err != nil {
			t.Fatal(err)
		}
	}
	r.result.setOutput(r.captures)
	got := r.result
	if got.Stdout != "<.\n[cordon: 200000 bytes left out]\n.>" || got.Stderr != "err" || !got.Truncated {
		t.Errorf("got %q, %q, %t", got.Stdout, got.Stderr, got.Truncated)
	}
}

func TestStreamsThatAreNotCaptured(t *testing.T) {
	for output, want := range map[Output][3]*os.File{
		Inherited: {os.Stdin, os.Stdout, os.Stderr},
		OnStderr:  {os.Stdin, os.Stderr, os.Stderr},
	} {
		if r, got := openStreamsFor(t, output); got != want || len(r.captures) > 0 {
			t.Errorf("output %d: got %v", output, got)
		}
	}
}
