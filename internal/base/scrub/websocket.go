package scrub

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

// The bits in the first two bytes of a WebSocket frame.
const (
	final, extended, control = 0x80, 0x70, 0x08
	masked                   = 0x80

	longestShort, length16, length64 = 125, 126, 127
)

var errFrame = errors.New("the server sent a WebSocket frame that cannot be checked")

// CopyFrames copies a server's WebSocket frames, without the secrets. The end of a
// fragment moves to the next one, so that a secret cannot pass in two halves.
func (s Set) CopyFrames(to io.Writer, from io.Reader) error {
	var message []byte
	for {
		first, length, err := readFrameHead(from)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case first&control != 0: // which may come between fragments
			_, err = s.copyFrame(to, from, first|final, length, nil)
		default:
			message, err = s.copyFrame(to, from, first, length, message)
		}
		if err != nil {
			return err
		}
	}
}

// copyFrame sends one frame that begins with held, and returns what it holds back in turn.
func (s Set) copyFrame(to io.Writer, from io.Reader, first byte, length int64, held []byte) ([]byte, error) {
	const piece = 8 << 10
	total, keep := int64(len(held))+length, 0
	if first&final == 0 {
		keep = int(min(total, int64(s.overlap())))
	}
	out := appendFrameHead(nil, first, total-int64(keep))
	for {
		old, n := len(held), int(min(length, piece))
		held = slices.Grow(held, n)[:old+n]
		if _, err := io.ReadFull(from, held[old:]); err != nil {
			return nil, err
		}
		ready := max(len(held)-s.overlap(), 0)
		if length -= int64(n); length == 0 {
			ready = len(held) - keep
		}
		out = append(out, s.blank(held)[:ready]...)
		if _, err := to.Write(out); err != nil || length == 0 {
			return slices.Clone(held[ready:]), err
		}
		out, held = out[:0], slices.Delete(held, 0, ready)
	}
}

func readFrameHead(from io.Reader) (first byte, length int64, err error) {
	var head [2]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return 0, 0, err
	}
	var long [8]byte
	switch short := head[1] &^ masked; short {
	case length16:
		_, err = io.ReadFull(from, long[6:])
	case length64:
		_, err = io.ReadFull(from, long[:])
	default:
		long[7] = short
	}
	size := binary.BigEndian.Uint64(long[:])
	if err != nil || head[0]&extended != 0 || head[1]&masked != 0 || size > math.MaxInt64/2 {
		return 0, 0, errFrame
	}
	return head[0], int64(size), nil
}

func appendFrameHead(out []byte, first byte, length int64) []byte {
	switch {
	case length <= longestShort:
		return append(out, first, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, first, length16), uint16(length))
	}
	return binary.BigEndian.AppendUint64(append(out, first, length64), uint64(length))
}
