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

// A State is how a file stands to the index.
type State int

// The states. Of an index that cannot be read, every file is untracked.
const (
	Untracked State = iota
	Modified
	Same
)

// IndexState compares content with what the index has under name, a path from
// the root of the work tree.
func IndexState(index io.ReaderAt, name, content string) State {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	short, long := sha1.Sum(blob), sha256.Sum256(blob) //nolint:gosec // git's choice
	// The index does not say which hash it uses.
	return max(findEntry(index, []byte(name), short[:]), findEntry(index, []byte(name), long[:]))
}

// findEntry reads the index, in version 2, 3 or 4, as far as name would stand.
func findEntry(index io.ReaderAt, name, hash []byte) State {
	const (
		maxSize      = 256 << 20
		maxName      = 4096
		statSize     = 40
		flagExtended = 0x4000
	)
	in := bufio.NewReaderSize(io.NewSectionReader(index, 0, maxSize), 32<<10)
	var header [12]byte
	if _, err := io.ReadFull(in, header[:]); err != nil || string(header[:4]) != "DIRC" {
		return Untracked
	}
	version, count := binary.BigEndian.Uint32(header[4:]), binary.BigEndian.Uint32(header[8:])
	if version < 2 || version > 4 {
		return Untracked
	}

	fixed := make([]byte, statSize+len(hash)+2)
	var current []byte
	for range count {
		if _, err := io.ReadFull(in, fixed); err != nil {
			return Untracked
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
			return Untracked
		}
		current = append(current[:len(current)-dropped], suffix[:len(suffix)-1]...)
		switch order := bytes.Compare(current, name); {
		case order > 0:
			return Untracked
		case order == 0 && bytes.Equal(fixed[statSize:][:len(hash)], hash):
			return Same
		case order == 0:
			return Modified
		}
		if version < 4 {
			_, _ = in.Discard(-(size + len(suffix)) & 7)
		}
	}
	return Untracked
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
