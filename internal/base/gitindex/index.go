package gitindex

import (
	"bytes"
	"cmp"
	"crypto/sha1" //nolint:gosec // git names its objects by SHA-1.
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// An index is a whole index in memory. Its slices point into the bytes that it was parsed from.
type index struct {
	version uint32
	records []record
	// extensions are those that stay true in a copy, as they are stored.
	extensions [][]byte
	// link is the content of the extension that makes an index split, or nil.
	link []byte
	// checksum is as long as any hash in the index. It is all zeros with index.skipHash.
	checksum []byte
}

// A file is an open index.
type file struct {
	*os.File
	size    int64
	modTime time.Time
}

// openFile opens a regular file. It follows no symlink at path, which could lead to the index of a hidden repository.
func openFile(path string) (file, error) {
	// Merely opening a device can have an effect, so the type is checked first.
	info, err := os.Lstat(path)
	if err == nil {
		err = checkFile(path, info)
	}
	if err != nil {
		return file{}, err
	}
	opened, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return file{}, err
	}
	// The file may have been swapped for another since that check.
	info, err = opened.Stat()
	if err == nil {
		err = checkFile(path, info)
	}
	if err != nil {
		_ = opened.Close()
		return file{}, err
	}
	return file{opened, info.Size(), info.ModTime()}, nil
}

func checkFile(path string, info fs.FileInfo) error {
	switch {
	case !info.Mode().IsRegular():
		return &fs.PathError{Op: "open", Path: path, Err: hostfs.ErrNotRegular}
	case info.Size() > MaxSize:
		return &fs.PathError{Op: "open", Path: path, Err: hostfs.ErrTooLarge}
	}
	return nil
}

func (f file) parse() (*index, error) {
	content := make([]byte, f.size)
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, f.size), content); err != nil {
		return nil, err
	}
	return parse(content)
}

// load returns the index of a git directory, joined with its shared index, and the time at which it was written.
// A missing index counts as an empty one, as it does for git.
func load(gitDir string) (*index, time.Time, error) {
	f, err := openFile(hostfs.Join(gitDir, "index"))
	if hostfs.IsMissing(err) {
		return &index{}, time.Time{}, nil
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	defer f.Close()
	x, err := f.parse()
	if err != nil {
		return nil, time.Time{}, err
	}
	return x, f.modTime, x.join(gitDir)
}

// parse reads one file. Like git, it does not verify the checksum.
func parse(content []byte) (*index, error) {
	if len(content) > MaxSize {
		return nil, hostfs.ErrTooLarge
	}
	return withEitherHash(func(hashSize int) (*index, error) {
		s, err := scanBytes(content, hashSize)
		if err != nil {
			return nil, err
		}
		x := &index{version: s.version}
		x.records = make([]record, 0, min(int(s.count), len(content)/(statSize+hashSize)))
		var names nameStore
		for range s.count {
			if err := s.next(); err != nil {
				return nil, err
			}
			r := s.record
			if s.version == 4 {
				if r.name, err = names.keep(r.name); err != nil {
					return nil, err
				}
			}
			x.records = append(x.records, r)
		}
		return x, x.parseEnd(s.unread, hashSize)
	})
}

// A nameStore holds copies of names. It has a limit, because a small index of version 4 can spell very many long ones.
type nameStore struct {
	block []byte
	total int
}

func (s *nameStore) keep(name []byte) ([]byte, error) {
	s.total += len(name)
	if s.total > MaxSize {
		return nil, hostfs.ErrTooLarge
	}
	if len(name) > cap(s.block)-len(s.block) {
		s.block = make([]byte, 0, 4*maxEntrySize)
	}
	s.block = append(s.block, name...)
	return s.block[len(s.block)-len(name):], nil
}

// parseEnd reads the extensions and the checksum.
func (x *index) parseEnd(data []byte, hashSize int) error {
	const (
		extensionHeaderSize = 8
		maxExtensions       = 64
	)
	for count := 0; len(data) != hashSize; count++ {
		room := len(data) - extensionHeaderSize - hashSize
		if room < 0 || count == maxExtensions || int64(binary.BigEndian.Uint32(data[4:])) > int64(room) {
			return ErrDamaged
		}
		extension := data[:extensionHeaderSize+int(binary.BigEndian.Uint32(data[4:]))]
		data = data[len(extension):]
		switch name := string(extension[:4]); name {
		case "link":
			x.link = extension[extensionHeaderSize:]
		case "TREE", "REUC", "sdir":
			x.extensions = append(x.extensions, extension)
		default:
			// An extension that starts with a capital may be left out, and the others that git has must be. EOIE and
			// IEOT hold offsets. UNTR and FSMN vouch for files, which the host and the command see differently.
			if name[0] < 'A' || name[0] > 'Z' {
				return fmt.Errorf("%w: unknown extension %q", ErrDamaged, name)
			}
		}
	}
	x.checksum = data
	return nil
}

func compareRecords(a, b record) int {
	return cmp.Or(bytes.Compare(a.name, b.name), a.stage()-b.stage())
}

// lookUp returns the entry with the name and the stage of wanted, or nil.
func (x *index) lookUp(wanted record) *record {
	if at, found := slices.BinarySearchFunc(x.records, wanted, compareRecords); found {
		return &x.records[at]
	}
	return nil
}

// encode returns the content of a file for an index that is not split.
func (x *index) encode() []byte {
	version := x.version
	if version < 4 {
		// As git does, use the oldest version that can hold the flags.
		version = 2
		if slices.ContainsFunc(x.records, func(r record) bool { return r.extended != 0 }) {
			version = 3
		}
	}
	extensions := bytes.Join(x.extensions, nil)
	room := headerSize + len(extensions) + len(x.checksum)
	for i := range x.records {
		room += paddedSize(len(x.records[i].fixed) + 4 + len(x.records[i].name))
	}

	out := append(make([]byte, 0, room), signature...)
	out = binary.BigEndian.AppendUint32(out, version)
	out = binary.BigEndian.AppendUint32(out, uint32(len(x.records)))
	var lastName []byte
	for i := range x.records {
		out = x.records[i].appendTo(out, version, lastName)
		lastName = x.records[i].name
	}
	out = append(out, extensions...)
	if isZero(x.checksum) {
		return append(out, x.checksum...)
	}
	return append(out, sum(out, len(x.checksum))...)
}

func (r *record) appendTo(out []byte, version uint32, lastName []byte) []byte {
	start := len(out)
	out = append(out, r.fixed...)
	flags := r.flags&^(extendedFlag|nameLengthMask) | uint16(min(len(r.name), nameLengthMask))
	if r.extended == 0 {
		out = binary.BigEndian.AppendUint16(out, flags)
	} else {
		out = binary.BigEndian.AppendUint16(out, flags|extendedFlag)
		out = binary.BigEndian.AppendUint16(out, r.extended)
	}
	if version < 4 {
		out = append(out, r.name...)
		size := len(out) - start
		return append(out, make([]byte, paddedSize(size)-size)...)
	}
	common := 0
	for common < len(lastName) && common < len(r.name) && lastName[common] == r.name[common] {
		common++
	}
	out = appendVarint(out, len(lastName)-common)
	out = append(out, r.name[common:]...)
	return append(out, 0)
}

// sum hashes data with the one of git's hash functions whose result has the given size.
func sum(data []byte, hashSize int) []byte {
	if hashSize == sha1.Size {
		hash := sha1.Sum(data) //nolint:gosec // git names its objects by SHA-1.
		return hash[:]
	}
	hash := sha256.Sum256(data)
	return hash[:]
}

func isZero(hash []byte) bool { return len(bytes.Trim(hash, "\x00")) == 0 }
