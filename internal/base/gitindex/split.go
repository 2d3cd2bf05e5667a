package gitindex

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

const sharedPrefix = "sharedindex."

// mayBeSplit reports whether a git directory may have a shared index. The index itself says so only after its last
// entry.
func mayBeSplit(gitDir string) bool {
	dir, err := os.OpenFile(gitDir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return true
	}
	defer dir.Close()
	const manyNames = 512
	names, err := dir.Readdirnames(manyNames)
	if err != nil || len(names) == manyNames {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, sharedPrefix) })
}

// join makes a split index whole, and checks that the entries are in git's order.
func (x *index) join(gitDir string) error {
	if err := x.joinSome(gitDir, nil); err != nil {
		return err
	}
	for i := range x.records {
		if len(x.records[i].name) == 0 || i > 0 && compareRecords(x.records[i-1], x.records[i]) >= 0 {
			return ErrDamaged
		}
	}
	return nil
}

// joinSome adds the entries of the shared index, if there is one. Unless wanted is nil, it adds only those it selects.
func (x *index) joinSome(gitDir string, wanted *selection) error {
	hashSize := len(x.checksum)
	switch {
	case x.link == nil:
		return nil
	case len(x.link) < hashSize:
		return ErrDamaged
	case isZero(x.link[:hashSize]):
		x.link = nil
		return nil
	}
	shared, err := openShared(gitDir, x.link[:hashSize])
	if err != nil {
		// The cause is not wrapped, so that a missing shared index is not taken for a missing index.
		return fmt.Errorf("%w: shared index: %s", ErrDamaged, hostfs.Cause(err))
	}
	defer shared.Close()
	s, err := scanFile(shared, hashSize)
	if err != nil {
		return err
	}
	if int64(s.count) > shared.size/statSize {
		return ErrDamaged
	}
	changes, err := x.changesTo(int(s.count))
	if err != nil {
		return err
	}
	kept, err := changes.apply(s, wanted)
	if err != nil {
		return err
	}
	x.records = merge(kept, changes.added)
	x.link = nil
	return nil
}

// openShared opens the shared index that has the given checksum.
func openShared(gitDir string, checksum []byte) (file, error) {
	f, err := openFile(hostfs.Join(gitDir, sharedPrefix+hex.EncodeToString(checksum)))
	if err != nil {
		return file{}, err
	}
	stored := make([]byte, len(checksum))
	_, err = io.ReadFull(io.NewSectionReader(f, f.size-int64(len(stored)), int64(len(stored))), stored)
	if err != nil || !bytes.Equal(stored, checksum) {
		_ = f.Close()
		return file{}, errors.New("wrong checksum")
	}
	return f, nil
}

// changes are what a split index does to the entries of its shared index.
type changes struct {
	// deleted and replaced have a bit for each shared entry.
	deleted, replaced bitmap
	// replacements has an entry without a name for each bit that is set in replaced.
	replacements []record
	added        []record
}

func (x *index) changesTo(sharedCount int) (changes, error) {
	var c changes
	if rest := x.link[len(x.checksum):]; len(rest) > 0 {
		var hasDeleted, hasReplaced bool
		c.deleted, rest, hasDeleted = cutBitmap(rest, sharedCount)
		c.replaced, rest, hasReplaced = cutBitmap(rest, sharedCount)
		if !hasDeleted || !hasReplaced || len(rest) > 0 {
			return changes{}, ErrDamaged
		}
	}
	count := 0
	for _, word := range c.replaced {
		count += bits.OnesCount64(word)
	}
	if count > len(x.records) {
		return changes{}, ErrDamaged
	}
	c.replacements, c.added = x.records[:count], x.records[count:]
	return c, nil
}

// apply returns what becomes of the shared entries.
func (c changes) apply(shared *scanner, wanted *selection) (kept []record, err error) {
	if wanted == nil {
		kept = make([]record, 0, shared.count)
	}
	var names nameStore
	replacements := c.replacements
	for position := range int(shared.count) {
		if wanted != nil && wanted.isPassed() {
			break
		}
		if err := shared.next(); err != nil {
			return nil, err
		}
		source := &shared.record
		if c.replaced.has(position) {
			source, replacements = &replacements[0], replacements[1:]
		}
		if c.deleted.has(position) || wanted != nil && !wanted.has(shared.record.name) {
			continue
		}
		r := *source
		r.fixed = slices.Clone(r.fixed)
		if r.name, err = names.keep(shared.record.name); err != nil {
			return nil, err
		}
		kept = append(kept, r)
	}
	return kept, nil
}

// merge joins two sorted lists. An added entry takes the place of a kept one with the same name and stage.
func merge(kept, added []record) []record {
	all := make([]record, 0, len(kept)+len(added))
	for _, r := range added {
		at, isReplaced := slices.BinarySearchFunc(kept, r, compareRecords)
		all = append(all, kept[:at]...)
		all = append(all, r)
		if isReplaced {
			at++
		}
		kept = kept[at:]
	}
	return append(all, kept...)
}

type bitmap []uint64

func (b bitmap) has(position int) bool {
	return position/64 < len(b) && b[position/64]>>(position%64)&1 != 0
}

// cutBitmap reads a bitmap of at most size bits in the EWAH format.
//
// That has the number of bits, the number of 64-bit words, the words, and the place of the last marker among them.
// A marker has, from its lowest bit on: a bit to repeat, how many words that fills (32 bits), and how many
// uncompressed words come before the next marker (31 bits).
func cutBitmap(data []byte, size int) (b bitmap, rest []byte, ok bool) {
	const wordSize, before, after = 8, 8, 4
	if len(data) < before+after {
		return nil, nil, false
	}
	length := int64(binary.BigEndian.Uint32(data[4:])) * wordSize
	if length > int64(len(data)-before-after) {
		return nil, nil, false
	}
	words := data[before : before+length]
	for len(words) > 0 {
		marker := binary.BigEndian.Uint64(words)
		words = words[wordSize:]
		repeated, literal := marker>>1&0xffffffff, marker>>33
		if literal > uint64(len(words)/wordSize) || uint64(len(b))+repeated+literal > uint64(size/64+1) {
			return nil, nil, false
		}
		for range repeated {
			b = append(b, -(marker & 1))
		}
		for range literal {
			b = append(b, binary.BigEndian.Uint64(words))
			words = words[wordSize:]
		}
	}
	return b, data[before+length+after:], true
}
