package run

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"
	"time"

	"cordon/internal/base/policy"
)

// A capture collects one of the command's output streams.
type capture struct {
	reader, writer *os.File
	done           chan struct{}
	// most is how much is kept, half from the start and half from the end, or 0 for all.
	most       atomic.Int64
	head, tail []byte
	total      int64
}

func newCapture() (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot capture the output: %w", err)
	}
	c := &capture{reader: reader, writer: writer, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		// It ends at the end of the pipe or at finish's deadline, and keeps what came.
		_, _ = io.Copy(c, reader)
	}()
	return c, nil
}

// follow takes the policy, before anything is written.
func (c *capture) follow(spec *policy.View) { c.most.Store(spec.Limits[policy.Output].Amount) }

// halves returns how much is kept from the start and from the end.
func (c *capture) halves() (head, tail int) {
	most := int(cmp.Or(c.most.Load(), math.MaxInt/2))
	return most - most/2, most / 2
}

func (c *capture) Write(data []byte) (int, error) {
	head, tail := c.halves()
	c.total += int64(len(data))
	forHead := min(head-len(c.head), len(data))
	c.head = append(c.head, data[:forHead]...)
	if c.tail = append(c.tail, data[forHead:]...); len(c.tail) > 2*tail {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tail:]...)
	}
	return len(data), nil
}

// finish returns the text, and whether its middle is missing. The command's
// processes are gone, but one may have handed the pipe on over a granted socket.
func (c *capture) finish() (text string, truncated bool) {
	_ = c.writer.Close()
	_ = c.reader.SetReadDeadline(time.Now().Add(time.Second))
	<-c.done
	_ = c.reader.Close()
	head, tail := c.halves()
	leftOut := c.total - int64(head+tail)
	if leftOut <= 0 {
		return string(c.head) + string(c.tail), false
	}
	return fmt.Sprintf("%s\n[cordon: %d bytes left out]\n%s", c.head, leftOut, c.tail[len(c.tail)-tail:]), true
}
