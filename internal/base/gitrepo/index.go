package gitrepo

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

func findEntry(index io.ReaderAt, name, hash []byte) (state State) {
	eachEntry(index, len(hash), func(current, fixed []byte) bool {
		order := bytes.Compare(current, name)
		if order == 0 {
			if state = Modified; bytes.Equal(fixed[statSize:][:len(hash)], hash) {
				state = Same
			}
		}
		return order < 0
	})
	return state
}

// Staged returns a digest of what an index stages, without the times and numbers that git refreshes. It is nil for an index that cannot be read.
func Staged(index io.ReaderAt) []byte {
	const modeAt = 24
	for _, hashSize := range []int{sha1.Size, sha256.Size} {
		sum, isSound := sha256.New(), true
		isWhole := eachEntry(index, hashSize, func(name, fixed []byte) bool {
			_, _ = fmt.Fprintf(sum, "%q %x %x\n", name, fixed[modeAt:][:4], fixed[statSize:]) // a hash takes all
			isSound = int(binary.BigEndian.Uint16(fixed[statSize+hashSize:])&0xfff) == min(len(name), 0xfff)
			return isSound && len(name) > 0 // a split index has entries with no name
		})
		if isWhole {
			return sum.Sum(nil)
		}
	}
	return nil
}

const statSize = 40

// eachEntry reads the index, in version 2, 3 or 4, for as long as visit returns true. It reports whether it got to the end.
// fixed is an entry's part before its name.
func eachEntry(index io.ReaderAt, hashSize int, visit func(name, fixed []byte) bool) bool {
	const (
		maxSize      = 256 << 20
		maxName      = 4096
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

	fixed := make([]byte, statSize+hashSize+2, statSize+hashSize+4)
	var current []byte
	for range count {
		if _, err := io.ReadFull(in, fixed); err != nil {
			return false
		}
		size, dropped := len(fixed), len(current)
		// After a failed skip, the next read fails too.
		if binary.BigEndian.Uint16(fixed[size-2:])&flagExtended != 0 {
			size += 2
			_, _ = io.ReadFull(in, fixed[len(fixed):size])
		}
		if version == 4 {
			dropped = readOffset(in)
		}
		suffix, err := in.ReadSlice(0)
		if err != nil || dropped < 0 || dropped > len(current) || len(current) > maxName {
			return false
		}
		current = append(current[:len(current)-dropped], suffix[:len(suffix)-1]...)
		if !visit(current, fixed[:size]) {
			return false
		}
		if version < 4 {
			_, _ = in.Discard(-(size + len(suffix)) & 7)
		}
	}
	return true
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
