package scrub

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

// These numbers are from section 5.2 of RFC 6455.
const (
	// The first byte of a frame has these bits, and the rest of the opcode.
	bitFinal      = 0x80 // The frame is the last fragment of its message.
	bitsExtension = 0x70 // An extension, such as compression, has changed the payload.
	bitControl    = 0x08 // The frame is a ping, a pong or a close.

	// The second byte has this bit, and either the payload's length or a mark that a longer field follows.
	bitMasked      = 0x80
	maxShortLength = 125
	markLength16   = 126
	markLength64   = 127
)

var errFrame = errors.New("the server sent a WebSocket frame that cannot be checked")

// A frameHeader is the header of a WebSocket frame that is not masked, as a server's never are.
type frameHeader struct {
	firstByte byte
	length    int64
}

// CopyFrames copies a server's WebSocket frames until the stream ends, and scrubs them. It moves the end of each
// fragment of a message to the next fragment, so that a secret cannot pass in two halves.
func (s Set) CopyFrames(to io.Writer, from io.Reader) error {
	var carried []byte
	for {
		header, err := readFrameHeader(from)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.firstByte&bitControl != 0 {
			// A control frame may come between two fragments, and is no part of their message.
			header.firstByte |= bitFinal
			_, err = s.copyFrame(to, from, header, nil)
		} else {
			carried, err = s.copyFrame(to, from, header, carried)
		}
		if err != nil {
			return err
		}
	}
}

// copyFrame reads the payload of one frame, and writes a frame with carried in front of that payload. Unless the frame
// is final, it leaves the end out and returns it, to be carried to the next. It works in pieces, as a frame can be huge.
func (s Set) copyFrame(to io.Writer, from io.Reader, header frameHeader, carried []byte) ([]byte, error) {
	const pieceSize = 8 << 10
	unread := header.length
	total := int64(len(carried)) + unread
	toCarry := 0
	if header.firstByte&bitFinal == 0 {
		toCarry = int(min(total, int64(s.longestPartial())))
	}
	header.length = total - int64(toCarry)

	out := header.appendTo(nil)
	held := carried
	for {
		start, size := len(held), int(min(unread, pieceSize))
		held = slices.Grow(held, size)[:start+size]
		if _, err := io.ReadFull(from, held[start:]); err != nil {
			return nil, err
		}
		unread -= int64(size)
		s.scrubInPlace(held)

		keep := min(len(held), s.longestPartial())
		if unread == 0 {
			keep = toCarry
		}
		ready := len(held) - keep
		out = append(out, held[:ready]...)
		if _, err := to.Write(out); err != nil {
			return nil, err
		}
		if unread == 0 {
			return slices.Clone(held[ready:]), nil
		}
		out = out[:0]
		held = slices.Delete(held, 0, ready)
	}
}

// readFrameHeader returns [io.EOF] only if the stream ends before the header begins.
// It refuses a frame whose payload is not plain, since a secret could not be found in it.
func readFrameHeader(from io.Reader) (frameHeader, error) {
	var start [2]byte
	if _, err := io.ReadFull(from, start[:]); err != nil {
		return frameHeader{}, err
	}
	if start[0]&bitsExtension != 0 || start[1]&bitMasked != 0 {
		return frameHeader{}, errFrame
	}

	var lengthField [8]byte // big-endian
	var err error
	switch start[1] {
	case markLength16:
		_, err = io.ReadFull(from, lengthField[6:])
	case markLength64:
		_, err = io.ReadFull(from, lengthField[:])
	default:
		lengthField[7] = start[1]
	}
	length := binary.BigEndian.Uint64(lengthField[:])
	const maxLength = math.MaxInt64 / 2 // Adding the carried bytes must not overflow.
	if err != nil || length > maxLength {
		return frameHeader{}, errFrame
	}
	return frameHeader{firstByte: start[0], length: int64(length)}, nil
}

func (h frameHeader) appendTo(out []byte) []byte {
	switch {
	case h.length <= maxShortLength:
		return append(out, h.firstByte, byte(h.length))
	case h.length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, h.firstByte, markLength16), uint16(h.length))
	default:
		return binary.BigEndian.AppendUint64(append(out, h.firstByte, markLength64), uint64(h.length))
	}
}
