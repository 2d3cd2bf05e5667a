package shell

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxDepth bounds the nesting of a script. Each level takes kilobytes of stack, to parse and to walk.
	maxDepth = 1000
	// maxOperators bounds the &&, || and | in a script. The parser needs no recursion for a chain of them, but each
	// takes half a kilobyte of memory until its statement has ended.
	maxOperators = 10_000
)

// statements parses a script as bash would, one top-level statement at a time.
func statements(script string) iter.Seq2[*syntax.Stmt, error] {
	return func(yield func(*syntax.Stmt, error) bool) {
		parsed := syntax.NewParser().StmtsSeq(&boundedReader{source: strings.NewReader(script)})
		// After some syntax errors the parser yields again although it was asked to stop, at which a range loop
		// would panic.
		wantsMore := true
		parsed(func(statement *syntax.Stmt, err error) bool {
			if wantsMore {
				wantsMore = yield(statement, err)
			}
			return wantsMore
		})
	}
}

// A boundedReader feeds the parser, which sets itself no limits. It fails once the parser has recursed deeper than
// maxDepth, or has been given more than maxOperators operators.
type boundedReader struct {
	source    io.Reader
	operators int
}

func (r *boundedReader) Read(buffer []byte) (int, error) {
	// Callers finds a frame only if the stack is deeper than the number of frames that it skips.
	isTooDeep := runtime.Callers(maxDepth, make([]uintptr, 1)) > 0
	if isTooDeep || r.operators > maxOperators {
		return 0, errors.New("too intricate")
	}
	n, err := r.source.Read(buffer)
	r.operators += bytes.Count(buffer[:n], []byte("&&")) + bytes.Count(buffer[:n], []byte("|"))
	return n, err
}
