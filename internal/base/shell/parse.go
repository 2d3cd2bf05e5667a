// Package shell reads shell scripts that may be hostile.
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
	// MaxDepth bounds nesting, each level of which takes kilobytes of stack, to parse and to walk.
	MaxDepth = 1000
	// Each one takes half a kilobyte until its statement has ended.
	maxOperators = 10_000
)

// Statements parses a script as bash would, one at a time.
func Statements(text string) iter.Seq2[*syntax.Stmt, error] {
	return func(yield func(*syntax.Stmt, error) bool) {
		// After some mistakes the parser calls again although it was told to stop, at which a range loop would panic.
		goesOn := true
		syntax.NewParser().StmtsSeq(&shallowReader{Reader: strings.NewReader(text)})(func(statement *syntax.Stmt, err error) bool {
			goesOn = goesOn && yield(statement, err)
			return goesOn
		})
	}
}

// A shallowReader fails once its caller has recursed too deep, or has met too
// many operators. The parser sets itself no limit.
type shallowReader struct {
	io.Reader
	operators int
}

func (r *shallowReader) Read(buffer []byte) (int, error) {
	if runtime.Callers(MaxDepth, make([]uintptr, 1)) > 0 || r.operators > maxOperators {
		return 0, errors.New("too intricate")
	}
	n, err := r.Reader.Read(buffer)
	r.operators += bytes.Count(buffer[:n], []byte("&&")) + bytes.Count(buffer[:n], []byte("|"))
	return n, err
}
