package gitrepo

import (
	"bufio"
	"bytes"
	"crypto/sha1" //nolint:gosec // git names its objects by SHA-1.
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
)

// A State says how a file compares with what git's index has staged for it.
type State int

// The states. If the index cannot be read, every file is untracked.
const (
	Untracked State = iota
	Modified
	Same
)

// IndexState compares content with what the index has staged under name, a path from the top of the checkout.
func IndexState(index io.ReaderAt, name, content string) State {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	sum1 := sha1.Sum(blob) //nolint:gosec // git names its objects by SHA-1.
	sum256 := sha256.Sum256(blob)
	// The index does not say which hash it uses, so it is read both ways.
	return max(stateByHash(index, []byte(name), sum1[:]), stateByHash(index, []byte(name), sum256[:]))
}

func stateByHash(index io.ReaderAt, name, hash []byte) State {
	state := Untracked
	walkIndex(index, len(hash), func(entry indexEntry) bool {
		order := bytes.Compare(entry.name, name)
		if order == 0 {
			state = Modified
			if bytes.Equal(entry.hash, hash) {
				state = Same
			}
		}
		return order < 0 // The entries are sorted by name.
	})
	return state
}

// StagedDigest returns a digest of what an index stages. It leaves out the times and inode numbers, which even
// git status refreshes. It returns nil for an index that cannot be read.
func StagedDigest(index io.ReaderAt) []byte {
	for _, hashSize := range []int{sha1.Size, sha256.Size} {
		digest := sha256.New()
		isComplete := walkIndex(index, hashSize, func(entry indexEntry) bool {
			// Writing to a hash never fails.
			_, _ = fmt.Fprintf(digest, "%q %x %x%x\n", entry.name, entry.mode, entry.hash, entry.flags)
			// The length does not match if hashSize is wrong. An entry without a name belongs to a split index, whose
			// other entries are in another file.
			statedLength := int(binary.BigEndian.Uint16(entry.flags) & nameLengthMask)
			return statedLength == min(len(entry.name), nameLengthMask) && len(entry.name) > 0
		})
		if isComplete {
			return digest.Sum(nil)
		}
	}
	return nil
}

// These describe an entry of the index, as gitformat-index(5) does. It has stat data, a hash, flags and a name.
const (
	statSize   = 40
	modeOffset = 24
	modeSize   = 4
	flagsSize  = 2

	// extendedFlag says that the flags are twice as long.
	extendedFlag = 0x4000
	// nameLengthMask selects the bits of the flags that hold the length of the name.
	nameLengthMask = 0xfff
)

// An indexEntry has the parts of an entry as they are stored. They are valid until the next entry is read.
type indexEntry struct{ name, mode, hash, flags []byte }

// walkIndex calls visit for each entry of an index of version 2, 3 or 4, for as long as that returns true.
// It reports whether it has reached the end.
func walkIndex(index io.ReaderAt, hashSize int, visit func(indexEntry) bool) bool {
	const maxIndexSize = 256 << 20
	in := bufio.NewReaderSize(io.NewSectionReader(index, 0, maxIndexSize), 32<<10)
	var header [12]byte
	if _, err := io.ReadFull(in, header[:]); err != nil || string(header[:4]) != "DIRC" {
		return false
	}
	version, count := binary.BigEndian.Uint32(header[4:]), binary.BigEndian.Uint32(header[8:])
	if version < 2 || version > 4 {
		return false
	}
	reader := indexReader{in: in, version: version, hashSize: hashSize}
	reader.fixed = make([]byte, statSize+hashSize+2*flagsSize)
	for range count {
		entry, ok := reader.next()
		if !ok || !visit(entry) {
			return false
		}
	}
	return true
}

type indexReader struct {
	in       *bufio.Reader
	version  uint32
	hashSize int
	// fixed is the buffer for the part of an entry that precedes its name.
	fixed []byte
	// name is that of the last entry.
	name []byte
}

func (r *indexReader) next() (entry indexEntry, ok bool) {
	const maxNameLength = 4096
	flagsOffset := statSize + r.hashSize
	size := flagsOffset + flagsSize
	if _, err := io.ReadFull(r.in, r.fixed[:size]); err != nil {
		return indexEntry{}, false
	}
	if binary.BigEndian.Uint16(r.fixed[flagsOffset:])&extendedFlag != 0 {
		if _, err := io.ReadFull(r.in, r.fixed[size:]); err != nil {
			return indexEntry{}, false
		}
		size += flagsSize
	}

	// Version 4 stores how many bytes to drop from the end of the last name, and then only what replaces them.
	dropped := len(r.name)
	if r.version == 4 {
		dropped = readVarint(r.in)
	}
	if dropped < 0 || dropped > len(r.name) || len(r.name) > maxNameLength {
		return indexEntry{}, false
	}
	suffix, err := r.in.ReadSlice(0)
	if err != nil {
		return indexEntry{}, false
	}
	r.name = append(r.name[:len(r.name)-dropped], suffix[:len(suffix)-1]...)
	if r.version < 4 {
		// Entries are padded to a multiple of eight bytes. If the padding is missing, the next read fails.
		_, _ = r.in.Discard(-(size + len(suffix)) & 7)
	}
	return indexEntry{
		name:  r.name,
		mode:  r.fixed[modeOffset : modeOffset+modeSize],
		hash:  r.fixed[statSize:flagsOffset],
		flags: r.fixed[flagsOffset:size],
	}, true
}

// readVarint reads a number in git's variable-length encoding. It returns -1 for one of more than three bytes, which
// no name needs, and after an error.
func readVarint(in io.ByteReader) int {
	value := -1
	for range 3 {
		b, err := in.ReadByte()
		if err != nil {
			break
		}
		value = (value+1)<<7 | int(b&0x7f)
		if b&0x80 == 0 {
			return value
		}
	}
	return -1
}
