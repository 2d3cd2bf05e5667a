package gitfile

import (
	"bufio"
	"bytes"
	"crypto/sha1" //nolint:gosec // git's choice
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
)

// IndexHolds reports whether the index has exactly content under name, a path
// from the root of the work tree. Of an index that it cannot read it says no.
func IndexHolds(index io.ReaderAt, name, content string) bool {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	short, long := sha1.Sum(blob), sha256.Sum256(blob) //nolint:gosec // git's choice
	// The index does not say which hash it uses.
	return hasEntry(index, []byte(name), short[:]) || hasEntry(index, []byte(name), long[:])
}

// hasEntry reads the index, in version 2, 3 or 4, as far as name would stand.
func hasEntry(index io.ReaderAt, name, hash []byte) bool {
	const (
		maxSize      = 256 << 20
		maxName      = 4096
		statSize     = 40
		flagExtended = 0x4000
	)
	in := bufio.NewReaderSize(io.NewSectionReader(index, 0, maxSize), 32<<10)
	var header [12]byte
	if _, err := io.ReadFull(in, header[:]); err != nil || string(header[:4]) != "DIRC" {
		return false
	}
	version, count := binary.BigEndian.Uint32(header[4:]), binary.BigEndian.Uint32(header[8:])
	if version < 2 || version > 4 {
		return false
	}

	fixed := make([]byte, statSize+len(hash)+2)
	var current []byte
	for range count {
		if _, err := io.ReadFull(in, fixed); err != nil {
			return false
		}
		size, dropped := len(fixed), len(current)
		// After a failed skip, the next read fails too.
		if binary.BigEndian.Uint16(fixed[size-2:])&flagExtended != 0 {
			_, _ = in.Discard(2)
			size += 2
		}
		if version == 4 {
			dropped = readOffset(in)
		}
		suffix, err := in.ReadSlice(0)
		if err != nil || dropped < 0 || dropped > len(current) || len(current) > maxName {
			return false
		}
		current = append(current[:len(current)-dropped], suffix[:len(suffix)-1]...)
		if order := bytes.Compare(current, name); order >= 0 {
			return order == 0 && bytes.Equal(fixed[statSize:][:len(hash)], hash)
		}
		if version < 4 {
			_, _ = in.Discard(-(size + len(suffix)) & 7)
		}
	}
	return false
}

// readOffset reads git's variable-length number, or returns -1.
func readOffset(in io.ByteReader) int {
	value := -1
	for range 3 {
		b, err := in.ReadByte()
		if err != nil {
			break
		}
		if value = (value+1)<<7 | int(b&0x7f); b&0x80 == 0 {
			return value
		}
	}
	return -1
}
