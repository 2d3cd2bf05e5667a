package scrub

import (
	"io"
	"slices"
	"sync"
	"time"
)

// stallTimeout is how long a Writer waits for more bytes before it passes on those that cannot begin a secret.
const stallTimeout = 200 * time.Millisecond

// A Writer scrubs a stream, however that is cut into writes.
//
// A secret may be split between two writes, so the Writer holds back the last word of each, whatever that word is.
// If it held back only what begins a secret, a command that makes the server echo a guess could tell from the sizes of
// the pieces whether the guess was right. The Writer does that only once the stream has stalled, since the server may
// then be waiting for an answer to what is held.
type Writer struct {
	set Set
	to  io.Writer

	// mu guards the rest, which the timer's goroutine uses too.
	mu         sync.Mutex
	held       []byte
	stallTimer *time.Timer
	// err is the first error of to.
	err error
}

// NewWriter returns a Writer that passes the scrubbed stream on to another. Call its Close or its Abandon at the end.
func (s Set) NewWriter(to io.Writer) *Writer { return &Writer{set: s, to: to} }

// Write scrubs data, and passes on all but its last word.
func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// append would allocate up to half as much again, which adds up over a thousand connections.
	if needed := len(data) + w.set.longestPartial(); cap(w.held) < needed {
		w.held = append(make([]byte, 0, needed), w.held...)
	}
	w.held = append(w.held, data...)
	w.set.scrubInPlace(w.held)
	w.passOnAllBut(w.lastWordSize())

	if w.stallTimer != nil {
		w.stallTimer.Reset(stallTimeout)
	} else if len(w.held) > 0 {
		w.stallTimer = time.AfterFunc(stallTimeout, w.onStall)
	}
	return len(data), w.err
}

// lastWordSize returns how many bytes at the end of held could be the start of a secret, by their position alone.
func (w *Writer) lastWordSize() int {
	limit := min(len(w.held), w.set.longestPartial())
	if w.set.hasSpace {
		return limit
	}
	size := 0
	for size < limit && !isSpace(w.held[len(w.held)-1-size]) {
		size++
	}
	return size
}

// onStall passes on everything except the longest tail that really is the start of a secret.
func (w *Writer) onStall() {
	w.mu.Lock()
	defer w.mu.Unlock()
	tail := w.held
	for len(tail) > 0 && !w.set.beginsSecret(tail) {
		tail = tail[1:]
	}
	w.passOnAllBut(len(tail))
}

// passOnAllBut writes what is held, except for its last keep bytes. The caller holds mu.
func (w *Writer) passOnAllBut(keep int) {
	ready := len(w.held) - keep
	if ready > 0 && w.err == nil {
		_, w.err = w.to.Write(w.held[:ready])
	}
	w.held = slices.Delete(w.held, 0, ready)
}

// Close passes on what is held. Call it if the stream is complete.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.passOnAllBut(0)
	return w.err
}

// Abandon drops what is held, which may be most of a secret. Call it if the stream has broken off.
// After Close it does no harm.
func (w *Writer) Abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = nil
	if w.stallTimer != nil {
		w.stallTimer.Stop()
	}
}
