package egress

import (
	"errors"
	"io"
)

// pipes would move bytes inside the kernel, which macOS cannot.
type pipes struct{}

func (*pipes) move(io.Writer, io.Reader) (int, error) { return 0, errors.ErrUnsupported }
func (*pipes) close()                                 {}
