// Package store is how cordon names, reads, locks and deletes the files in its state and cache directories.
// docs/stored-files.md lists those files.
//
// Several releases of cordon may use the same files at the same time. So the names, the formats and the locks
// (their kind, their file and their byte range) are all fixed.
//
//   - store.go has hashed names, reading and appending. A whole file is written with [hostfs.Replace].
//   - formats.go has the two versioned formats: lines of quoted fields, and JSON.
//   - lockfile.go, mutex.go and flock.go have the locks.
//   - sweep.go and trash.go delete what is no longer needed.
package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"cordon/internal/base/hostfs"
)

// Name returns a file name that stands for key, which is usually a path: the first 16 hex digits of its SHA-256.
func Name(key string) string { return LongName(key)[:16] }

// LongName is like [Name], with 32 hex digits.
func LongName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

// Read returns the content of a regular file of at most limit bytes. A file that does not exist reads as empty.
func Read(path string, limit int64) (string, error) {
	text, err := hostfs.Read(path, limit)
	return text, ignoreNotExist(err)
}

// Append adds text to the end of a file in one write, so that the lines of several processes do not mix.
// It creates the file and its directories if need be, for the user alone.
func Append(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
