package sandbox

import (
	"fmt"
	"io"
	"os"
	"time"

	"cordon/internal/policy"
)

// maxCaptured is how much of each stream is kept: half from its start, half from its end.
const maxCaptured = 1 << 20

// A capture collects one of the command's output streams.
type capture struct {
	reader, writer *os.File
	done           chan struct{}
	head, tail     []byte
	total          int64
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
func (c *capture) follow(*policy.Spec) {}

func (c *capture) Write(data []byte) (int, error) {
	const half = maxCaptured / 2
	c.total += int64(len(data))
	forHead := min(half-len(c.head), len(data))
	c.head = append(c.head, data[:forHead]...)
	if c.tail = append(c.tail, data[forHead:]...); len(c.tail) > 2*half {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-half:]...)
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
	if c.total <= maxCaptured {
		return string(c.head) + string(c.tail), false
	}
	return fmt.Sprintf("%s\n[cordon: %d bytes left out]\n%s", c.head, c.total-maxCaptured, c.tail[len(c.tail)-maxCaptured/2:]), true
}
