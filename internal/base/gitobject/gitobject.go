// Package gitobject reads a small object out of a repository, so that cordon need not run git, unconfined, on a
// repository that a command may have written. All that it reads is hostile, so sizes and the work are bounded.
//
// It does not check an object's hash, which the caller must do. gitformat-pack(5) describes the formats.
package gitobject

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// MaxSize is the size of the largest object that is read.
const MaxSize = 1 << 20

var (
	// ErrNotFound is the error for an object that the repository lacks, or only borrows from another.
	ErrNotFound = errors.New("no such git object")
	errDamaged  = errors.New("damaged or oversized git object")
)

// Read returns the content of the object with this hash. objectsDir must be a real path.
func Read(objectsDir string, hash []byte) ([]byte, error) {
	name := hex.EncodeToString(hash)
	if loose, err := hostfs.OpenExactly(objectsDir + "/" + name[:2] + "/" + name[2:]); err == nil {
		defer loose.Close()
		object, err := inflate(bufio.NewReader(loose))
		_, content, hasHeader := bytes.Cut(object, []byte{0})
		if err != nil || !hasHeader {
			return nil, errDamaged
		}
		return content, nil
	}

	const maxFiles = 5000
	dir, err := os.OpenFile(objectsDir+"/pack", os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, ErrNotFound
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxFiles) // After an error the object is simply not found.
	for _, name := range names {
		if stem, isIndex := strings.CutSuffix(name, ".idx"); isIndex {
			content, err := readPacked(objectsDir+"/pack/"+stem, hash)
			if !errors.Is(err, ErrNotFound) {
				return content, err
			}
		}
	}
	return nil, ErrNotFound
}

func inflate(compressed io.Reader) ([]byte, error) {
	reader, err := zlib.NewReader(compressed)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errDamaged
	}
	return data, err
}
