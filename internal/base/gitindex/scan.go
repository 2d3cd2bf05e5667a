package gitindex

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git names its objects by SHA-1.
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

// ErrDamaged is the error for a file that is no index, or that git would not have written.
var ErrDamaged = errors.New("damaged git index")

// MaxSize is the size in bytes of the largest index that is read.
const MaxSize = 256 << 20

const (
	signature  = "DIRC"
	headerSize = 12
	// maxEntrySize leaves room for a name that is longer than any path.
	maxEntrySize = 8 << 10
)

// An entry is stored as stat data, a hash, flags and a name. These are places in the stat data.
const (
	mtimeOffset = 8
	modeOffset  = 24
	sizeOffset  = 36
	statSize    = 40
)

// These are in an entry's flags.
const (
	assumeUnchangedFlag = 0x8000
	// extendedFlag says that the extended flags follow.
	extendedFlag   = 0x4000
	stageMask      = 0x3000
	stageShift     = 12
	nameLengthMask = 0xfff
)

// These are in an entry's extended flags.
const (
	skipWorktreeFlag = 0x4000
	intentToAddFlag  = 0x2000
)

// These are the types in an entry's mode. Only a sparse index has directories.
const (
	typeMask      = 0o170000
	typeDirectory = 0o040000
	typeRegular   = 0o100000
	typeSymlink   = 0o120000
	typeSubmodule = 0o160000
)

// A record is an entry as it is stored.
type record struct {
	name []byte
	// fixed has the stat data and then the hash.
	fixed           []byte
	flags, extended uint16
}

func (r *record) mode() uint32 { return binary.BigEndian.Uint32(r.fixed[modeOffset:]) }
func (r *record) hash() []byte { return r.fixed[statSize:] }
func (r *record) stage() int   { return int(r.flags&stageMask) >> stageShift }

// withEitherHash calls read with the size of a SHA-1 hash, and if that does not fit, with that of a SHA-256 hash.
// An index does not say which it uses.
func withEitherHash[T any](read func(hashSize int) (T, error)) (T, error) {
	result, err := read(sha1.Size)
	if errors.Is(err, ErrDamaged) {
		return read(sha256.Size)
	}
	return result, err
}

// A scanner reads the entries of an index of version 2, 3 or 4, one after the other, without allocating.
type scanner struct {
	version, count uint32
	hashSize       int
	// record is the last entry. Unless all of the index is in memory, it is valid only until the next is read.
	record record

	// unread is the part of the index that is in memory and has not been scanned.
	unread []byte
	// in has what follows unread. It is nil once there is no more.
	in     io.Reader
	buffer []byte
}

// scanBytes returns a scanner for an index that is in memory.
func scanBytes(content []byte, hashSize int) (*scanner, error) {
	s := &scanner{unread: content, hashSize: hashSize}
	return s, s.readHeader()
}

// scanFile returns a scanner that reads a file piece by piece, which is several times faster than reading all of it
// into new memory.
func scanFile(file io.ReaderAt, hashSize int) (*scanner, error) {
	s := &scanner{in: io.NewSectionReader(file, 0, MaxSize), buffer: make([]byte, 64<<10), hashSize: hashSize}
	if err := s.refill(); err != nil {
		return nil, err
	}
	return s, s.readHeader()
}

func (s *scanner) refill() error {
	kept := copy(s.buffer, s.unread)
	n, err := io.ReadFull(s.in, s.buffer[kept:])
	s.unread = s.buffer[:kept+n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		s.in = nil
		return nil
	}
	return err
}

func (s *scanner) readHeader() error {
	if len(s.unread) < headerSize || string(s.unread[:len(signature)]) != signature {
		return ErrDamaged
	}
	s.version = binary.BigEndian.Uint32(s.unread[4:])
	s.count = binary.BigEndian.Uint32(s.unread[8:])
	s.unread = s.unread[headerSize:]
	if s.version < 2 || s.version > 4 {
		return ErrDamaged
	}
	return nil
}

// next reads one entry into s.record.
func (s *scanner) next() error {
	if len(s.unread) < maxEntrySize && s.in != nil {
		if err := s.refill(); err != nil {
			return err
		}
	}
	data := s.unread[:min(len(s.unread), maxEntrySize)]
	r := &s.record
	size := statSize + s.hashSize
	// Even the last entry has a checksum after it, so there is room for both kinds of flags.
	if len(data) < size+4 {
		return ErrDamaged
	}
	r.fixed = data[:size]
	r.flags = binary.BigEndian.Uint16(data[size:])
	r.extended = 0
	size += 2
	if r.flags&extendedFlag != 0 {
		r.extended = binary.BigEndian.Uint16(data[size:])
		size += 2
	}

	length := int(r.flags & nameLengthMask)
	if s.version == 4 {
		used, ok := s.readCompressedName(data[size:])
		if !ok {
			return ErrDamaged
		}
		size += used
	} else {
		end := length
		if length == nameLengthMask {
			end = bytes.IndexByte(data[size:], 0)
		}
		padded := paddedSize(size + end)
		if end < 0 || padded > len(data) || data[size+end] != 0 {
			return ErrDamaged
		}
		r.name = data[size : size+end]
		size = padded
	}
	s.unread = s.unread[size:]

	switch r.mode() & typeMask {
	case typeRegular, typeSymlink, typeSubmodule, typeDirectory:
		if length == min(len(r.name), nameLengthMask) {
			return nil
		}
	}
	return ErrDamaged
}

// paddedSize returns the size of an entry with the one to eight NUL bytes that end it before version 4.
func paddedSize(size int) int { return (size + 8) &^ 7 }

// readCompressedName reads a name of version 4, which is stored as the number of bytes to drop from the end of the
// last name, and what replaces them.
func (s *scanner) readCompressedName(data []byte) (used int, ok bool) {
	dropped, used := readVarint(data)
	kept := len(s.record.name) - dropped
	added := bytes.IndexByte(data[used:], 0)
	if used == 0 || kept < 0 || added < 0 || kept+added > maxEntrySize {
		return 0, false
	}
	s.record.name = append(s.record.name[:kept], data[used:used+added]...)
	return used + added + 1, true
}

// readVarint reads a number in git's variable-length encoding. used is 0 if the number is cut off, or has more than
// two bytes, which no name needs.
func readVarint(data []byte) (value, used int) {
	switch {
	case len(data) > 0 && data[0] < 0x80:
		return int(data[0]), 1
	case len(data) > 1 && data[1] < 0x80:
		return (int(data[0]&0x7f)+1)<<7 | int(data[1]), 2
	}
	return 0, 0
}

// appendVarint is the reverse of readVarint.
func appendVarint(out []byte, value int) []byte {
	if value >= 0x80 {
		out = append(out, 0x80|byte(value>>7-1))
	}
	return append(out, byte(value&0x7f))
}
