package scrub

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"time"
)

// patience is how long the end of a stream waits for what follows.
const patience = 200 * time.Millisecond

// A Writer blanks secrets out of a stream, however that is cut into pieces.
//
// It holds back the last word, whatever that is. To hold back only the start of a
// secret would tell whoever sees the pieces whether a guess at it was right. That
// is left for a stream that has stalled, which would otherwise never go on.
type Writer struct {
	set Set
	to  io.Writer

	mu    sync.Mutex
	held  []byte
	stall *time.Timer
	err   error
}

// NewWriter returns a writer, which must be closed or abandoned.
func (s Set) NewWriter(to io.Writer) *Writer { return &Writer{set: s, to: to} }

func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if room := len(data) + w.set.overlap(); cap(w.held) < room { // append would take half as much again
		w.held = append(make([]byte, 0, room), w.held...)
	}
	w.held = w.set.blank(append(w.held, data...))
	word := 0
	for word < min(len(w.held), w.set.overlap()) && (w.set.spaced || w.held[len(w.held)-1-word] > ' ') {
		word++
	}
	if w.release(word); w.stall != nil {
		w.stall.Reset(patience)
	} else if word > 0 {
		w.stall = time.AfterFunc(patience, w.stalled)
	}
	return len(data), w.err
}

func (w *Writer) stalled() {
	w.mu.Lock()
	defer w.mu.Unlock()
	keep := len(w.held)
	for keep > 0 && !slices.ContainsFunc(w.set.spellings, func(spelling []byte) bool { return bytes.HasPrefix(spelling, w.held[len(w.held)-keep:]) }) {
		keep--
	}
	w.release(keep)
}

// release passes on all but the last keep bytes.
func (w *Writer) release(keep int) {
	n := len(w.held) - keep
	if n > 0 && w.err == nil {
		_, w.err = w.to.Write(w.held[:n])
	}
	w.held = slices.Delete(w.held, 0, n)
}

// Close passes on what is held, as the stream is complete.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(0)
	return w.err
}

// Abandon drops what is held, as the stream has broken off.
func (w *Writer) Abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held = nil; w.stall != nil {
		w.stall.Stop()
	}
}
