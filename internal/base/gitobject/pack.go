package gitobject

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"sort"

	"cordon/internal/base/hostfs"
)

// These two kinds of entry in a pack are deltas. They name their base by its distance, or by its hash.
const offsetDelta, hashDelta = 6, 7

// maxChain bounds a chain of deltas. git's default is 50, and gc --aggressive once used 250.
const maxChain = 250

// A pack is a pack file with its index, of version 2.
type pack struct {
	index, data io.ReaderAt
	hashSize    int
}

// readPacked looks in the pack whose two files have the path stem, with .idx and with .pack.
func readPacked(stem string, hash []byte) ([]byte, error) {
	index, err := hostfs.OpenExactly(stem + ".idx")
	if err != nil {
		return nil, ErrNotFound
	}
	defer index.Close()
	p := pack{index: index, hashSize: len(hash)}
	offset, isFound := p.offsetOf(hash)
	if !isFound {
		return nil, ErrNotFound
	}
	data, err := hostfs.OpenExactly(stem + ".pack")
	if err != nil {
		return nil, ErrNotFound
	}
	defer data.Close()
	p.data = data
	return p.readAt(offset, maxChain)
}

// indexBytes returns zeros for what lies past the end of the index.
func (p *pack) indexBytes(offset int64, size int) []byte {
	data := make([]byte, size)
	_, _ = p.index.ReadAt(data, offset)
	return data
}

func (p *pack) indexWord(offset int64) int64 {
	return int64(binary.BigEndian.Uint32(p.indexBytes(offset, 4)))
}

// offsetOf looks a hash up in the index. That has a header, 256 counts, and then four tables: the sorted hashes, their
// checksums, their offsets, and those offsets that take 64 bits.
func (p *pack) offsetOf(hash []byte) (offset int64, isFound bool) {
	const hashes, isLarge = 8 + 256*4, 1 << 31
	count, hashSize := p.indexWord(hashes-4), int64(p.hashSize)
	position, isFound := sort.Find(int(count), func(i int) int {
		return bytes.Compare(hash, p.indexBytes(hashes+int64(i)*hashSize, p.hashSize))
	})
	if !isFound {
		return 0, false
	}
	offsets := hashes + count*(hashSize+4)
	offset = p.indexWord(offsets + int64(position)*4)
	if offset&isLarge != 0 {
		offset = int64(binary.BigEndian.Uint64(p.indexBytes(offsets+count*4+(offset&^isLarge)*8, 8)))
	}
	return offset, true
}

// readAt returns the object at an offset in the pack, following at most chain deltas.
func (p *pack) readAt(offset int64, chain int) ([]byte, error) {
	if offset <= 0 || chain < 0 {
		return nil, errDamaged
	}
	entry := bufio.NewReader(io.NewSectionReader(p.data, offset, 2*MaxSize))
	// The header has the kind in its first byte, and goes on with the size, which inflating tells too.
	header, err := entry.Peek(1)
	if err != nil {
		return nil, errDamaged
	}
	kind := header[0] >> 4 & 7
	if _, err := binary.ReadUvarint(entry); err != nil {
		return nil, errDamaged
	}

	var baseOffset int64
	switch kind {
	case offsetDelta:
		baseOffset = offset - readDistance(entry)
	case hashDelta:
		hash := make([]byte, p.hashSize)
		if _, err := io.ReadFull(entry, hash); err != nil {
			return nil, errDamaged
		}
		baseOffset, _ = p.offsetOf(hash)
	default:
		return inflate(entry)
	}
	if baseOffset == offset {
		return nil, errDamaged
	}
	base, err := p.readAt(baseOffset, chain-1)
	if err != nil {
		return nil, err
	}
	delta, err := inflate(entry)
	if err != nil {
		return nil, err
	}
	return applyDelta(base, bytes.NewBuffer(delta))
}

// readDistance reads how far before a delta its base lies. It returns 0 after an error.
func readDistance(in io.ByteReader) int64 {
	distance := int64(-1)
	for range 8 {
		b, err := in.ReadByte()
		if err != nil {
			break
		}
		distance = (distance+1)<<7 | int64(b&0x7f)
		if b&0x80 == 0 {
			return distance
		}
	}
	return 0
}

// applyDelta follows a delta's instructions, each of which copies a part of base or inserts bytes of its own.
func applyDelta(base []byte, delta *bytes.Buffer) (result []byte, err error) {
	for range 2 { // These are the sizes of the base and of the result.
		if _, err := binary.ReadUvarint(delta); err != nil {
			return nil, errDamaged
		}
	}
	for delta.Len() > 0 {
		instruction := delta.Next(1)[0]
		if instruction&0x80 == 0 {
			result = append(result, delta.Next(int(instruction))...)
			continue
		}
		// Each of the lower bits says whether a byte follows: four of the start, and three of the size.
		var fields [8]byte
		for bit := range 7 {
			if instruction&(1<<bit) != 0 {
				copy(fields[bit:], delta.Next(1))
			}
		}
		start, size := int(binary.LittleEndian.Uint32(fields[:4])), int(binary.LittleEndian.Uint32(fields[4:]))
		if size == 0 {
			size = 0x10000
		}
		if start+size > len(base) || len(result)+size > MaxSize {
			return nil, errDamaged
		}
		result = append(result, base[start:start+size]...)
	}
	return result, nil
}
