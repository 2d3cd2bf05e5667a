package gitindex

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git names its objects by SHA-1.
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
)

// An Entry is what an index has for one file.
type Entry struct {
	// Name is the path from the top of the checkout. It ends in a slash for a directory that a sparse index has in
	// place of the files in it.
	Name string
	Mode uint32
	Hash []byte
	// Stage is 0, or 1 to 3 for the versions of a file with a conflict.
	Stage         int
	SkipsWorktree bool
	// IsIntentToAdd is set after git add -N. Hash is then that of an empty file.
	IsIntentToAdd bool
}

func (r *record) entry() Entry {
	return Entry{
		Name:          string(r.name),
		Mode:          r.mode(),
		Hash:          slices.Clone(r.hash()),
		Stage:         r.stage(),
		SkipsWorktree: r.extended&skipWorktreeFlag != 0,
		IsIntentToAdd: r.extended&intentToAddFlag != 0,
	}
}

// Find returns the entries at or beneath paths, which are clean and relative to the checkout, in the order of the
// index. A missing index has none. It does not look into a directory that a sparse index has as one entry.
func Find(gitDir string, paths []string) ([]Entry, error) {
	return FindIn(hostfs.Join(gitDir, "index"), gitDir, paths)
}

// FindIn is [Find] for an index that has another name, such as index.lock.
func FindIn(indexPath, gitDir string, paths []string) ([]Entry, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	f, err := openFile(indexPath)
	if hostfs.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// git writes a shared index before the index that names it, so this must come after the open.
	canStopEarly := !mayBeSplit(gitDir)
	result, err := withEitherHash(func(hashSize int) (search, error) {
		return searchFile(f, hashSize, selectPaths(paths), canStopEarly)
	})
	if err != nil || !result.needsParsing {
		return result.found, err
	}

	x, err := f.parse()
	if err != nil {
		return nil, err
	}
	if err := x.joinSome(gitDir, selectPaths(paths)); err != nil {
		return nil, err
	}
	var found []Entry
	for _, r := range x.at(paths) {
		found = append(found, r.entry())
	}
	return found, nil
}

// A search is the result of one pass over a file.
type search struct {
	found []Entry
	// needsParsing is set if the pass cannot give the answer: the index is split, or so small that it may have been
	// read with the wrong size of hash.
	needsParsing bool
}

func searchFile(f file, hashSize int, wanted *selection, canStopEarly bool) (search, error) {
	// One entry can look right by chance with the wrong size of hash, but not so many.
	const enoughEntries = 8
	s, err := scanFile(f, hashSize)
	if err != nil || s.count <= enoughEntries {
		return search{needsParsing: true}, err
	}
	var found []Entry
	nameBytes := 0
	for position := range s.count {
		if canStopEarly && position > enoughEntries && wanted.isPassed() {
			return search{found: found}, nil
		}
		if err := s.next(); err != nil {
			return search{}, err
		}
		if len(s.record.name) == 0 {
			return search{needsParsing: true}, nil
		}
		if wanted.has(s.record.name) {
			found = append(found, s.record.entry())
			nameBytes += len(s.record.name)
			if nameBytes > MaxSize {
				return search{}, hostfs.ErrTooLarge
			}
		}
	}
	isSplit, err := s.hasLink()
	return search{found: found, needsParsing: isSplit}, err
}

// hasLink reports whether the extensions, at which the scanner stands, include that of a split index.
func (s *scanner) hasLink() (bool, error) {
	rest := s.unread
	if s.in != nil {
		more, err := io.ReadAll(s.in)
		if err != nil {
			return false, err
		}
		rest = append(slices.Clip(rest), more...)
	}
	var x index
	err := x.parseEnd(rest, s.hashSize)
	return x.link != nil, err
}

// Holds reports whether the entry's blob is content, as it is or with the line ends that git converts it to.
func (e Entry) Holds(content string) bool {
	return slices.ContainsFunc(blobs(content), func(blob []byte) bool {
		return bytes.Equal(e.Hash, sum(blob, len(e.Hash)))
	})
}

// ObjectNames returns the names, in hex, under which git could store content: by either hash function, and with and
// without converting its line ends.
func ObjectNames(content string) (names []string) {
	for _, blob := range blobs(content) {
		names = append(names, hex.EncodeToString(sum(blob, sha1.Size)), hex.EncodeToString(sum(blob, sha256.Size)))
	}
	return names
}

// blobs returns the objects that git could make of a file's content.
func blobs(content string) (objects [][]byte) {
	for _, text := range slices.Compact([]string{content, strings.ReplaceAll(content, "\r\n", "\n")}) {
		objects = append(objects, fmt.Appendf(nil, "blob %d\x00%s", len(text), text))
	}
	return objects
}

// StagedDigest returns a digest of what an index stages. It leaves out the times and inode numbers, which even
// git status refreshes. It returns nil for an index that cannot be read, and for a split one, whose other entries are
// in another file.
func StagedDigest(content io.ReaderAt) []byte {
	staged, _ := withEitherHash(func(hashSize int) ([]byte, error) {
		s, err := scanFile(content, hashSize)
		if err != nil {
			return nil, err
		}
		digest := sha256.New()
		for range s.count {
			if err := s.next(); err != nil {
				return nil, err
			}
			r := &s.record
			flags := binary.BigEndian.AppendUint16(nil, r.flags)
			if r.flags&extendedFlag != 0 {
				flags = binary.BigEndian.AppendUint16(flags, r.extended)
			}
			// Writing to a hash never fails.
			_, _ = fmt.Fprintf(digest, "%q %08x %x%x\n", r.name, r.mode(), r.hash(), flags)
		}
		if isSplit, err := s.hasLink(); isSplit || err != nil {
			return nil, err
		}
		return digest.Sum(nil), nil
	})
	return staged
}
