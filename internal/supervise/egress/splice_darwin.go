package egress

import (
	"errors"
	"io"
)

// A pipePool is empty on macOS, which has no splice(2). The gateway copies every byte through a buffer there.
type pipePool struct{}

func (*pipePool) splice(io.Writer, io.Reader) (int, error) { return 0, errors.ErrUnsupported }
func (*pipePool) close()                                   {}
