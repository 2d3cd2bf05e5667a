package run

import (
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// Output says where the command's stdout and stderr go.
type Output uint8

// The places for output.
const (
	Inherited Output = iota // They are cordon's own.
	Captured                // They go to the Result.
	OnStderr                // Both are cordon's stderr, which leaves stdout to cordon itself.
)

// openStreams returns the command's stdin, stdout and stderr.
func (r *run) openStreams() ([3]*os.File, error) {
	streams := tier.OwnStreams()
	switch r.request.Output {
	case Inherited:
	case OnStderr:
		streams[1] = streams[2]
	case Captured:
		for fd := 1; fd <= 2; fd++ {
			c, err := newCapture(r.spec.Limits[policy.Output].Amount)
			if err != nil {
				return streams, err
			}
			r.captures = append(r.captures, c)
			streams[fd] = c.writer
		}
	}
	return streams, nil
}

// A capture collects one of the command's output streams. Of too much output it keeps the start and the end.
type capture struct {
	reader, writer *os.File
	done           chan struct{}
	// headSize and tailSize are how many bytes are kept from the start and from the end.
	headSize, tailSize int
	head, tail         []byte
	total              int64
}

// newCapture keeps at most limit bytes, or all if that is 0.
func newCapture(limit int64) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot capture the output: %w", err)
	}
	most := int(limit)
	if most == 0 {
		most = math.MaxInt / 2
	}
	c := &capture{reader: reader, writer: writer, done: make(chan struct{}), headSize: most - most/2, tailSize: most / 2}
	go func() {
		defer close(c.done)
		// This ends at the end of the pipe, or with an error at the deadline that finish sets.
		_, _ = io.Copy(c, reader)
	}()
	return c, nil
}

func (c *capture) Write(data []byte) (int, error) {
	c.total += int64(len(data))
	forHead := min(c.headSize-len(c.head), len(data))
	c.head = append(c.head, data[:forHead]...)
	c.tail = append(c.tail, data[forHead:]...)
	// The tail may grow to twice its size, so that it need not be moved at every write.
	if len(c.tail) > 2*c.tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.tailSize:]...)
	}
	return len(data), nil
}

// finish returns the text, and whether its middle is missing. It waits at most a second for the end of the pipe:
// the command's processes are gone, but one of them may have passed the pipe on over a granted socket.
func (c *capture) finish() (text string, truncated bool) {
	_ = c.writer.Close()
	_ = c.reader.SetReadDeadline(time.Now().Add(time.Second))
	<-c.done
	_ = c.reader.Close()
	leftOut := c.total - int64(c.headSize+c.tailSize)
	if leftOut <= 0 {
		return string(c.head) + string(c.tail), false
	}
	return fmt.Sprintf("%s\n[cordon: %d bytes left out]\n%s", c.head, leftOut, c.tail[len(c.tail)-c.tailSize:]), true
}
