package filetree

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Content is the bytes of a regular file, or the target of a symlink.
type Content struct {
	*io.SectionReader
	// Node describes the file. It is zero for anything but those two kinds.
	Node Node
	// MustSync makes [Tree.Put] flush the file to the disk before it is renamed into place.
	MustSync bool
	// file is nil unless the bytes are read from a regular file.
	file *os.File
}

// NewContent returns a content that is in memory. mode has the file's type too, and is 0 for no file.
func NewContent(mode uint32, text string) Content {
	size := int64(len(text))
	return Content{
		SectionReader: io.NewSectionReader(strings.NewReader(text), 0, size),
		Node:          Node{Mode: mode, Size: size, Modified: time.Now().UnixNano()},
	}
}

// Sum returns the SHA-256 of the bytes, in hex.
func (c Content) Sum() (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, c.FromStart())
	return hex.EncodeToString(sum.Sum(nil)), err
}

// reader prefers the file itself, which the kernel can copy without reading it out.
func (c Content) reader() io.Reader {
	if c.file != nil {
		return c.file
	}
	return c.FromStart()
}

// FromStart returns a new reader of the whole content.
func (c Content) FromStart() io.Reader { return io.NewSectionReader(c, 0, c.Size()) }

// Close releases the file.
func (c Content) Close() {
	if c.file != nil {
		_ = c.file.Close()
	}
}

// Open returns the content at path, where Stat has found n. It is empty unless n is a regular file or a symlink.
func (t *Tree) Open(path string, n Node) (Content, error) {
	c := NewContent(0, "")
	if !n.HasContent() {
		return c, nil
	}
	err := t.At(path, func(dir int, name string) error {
		if n.IsSymlink() {
			var target [unix.PathMax]byte
			size, err := unix.Readlinkat(dir, name, target[:])
			if err != nil {
				return err
			}
			c = NewContent(n.Mode, string(target[:size]))
			return nil
		}
		fd, err := openForReading(dir, name, n.Mode)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), filepath.Join(t.root, path))
		c = Content{SectionReader: io.NewSectionReader(file, 0, n.Size), file: file}
		return nil
	})
	c.Node = n
	return c, err
}

// openForReading opens a regular file. If mode does not let its owner read it, it lends that right for the open.
func openForReading(dir int, name string, mode uint32) (int, error) {
	// The flags keep the open harmless if a running command has put a symlink, a FIFO or a terminal there meanwhile.
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, openErr := unix.Openat(dir, name, flags, 0)
	if !errors.Is(openErr, unix.EACCES) || mode&0o400 != 0 {
		return fd, openErr
	}
	if err := chmodAt(dir, name, mode|0o400); err != nil {
		return -1, openErr
	}
	fd, openErr = unix.Openat(dir, name, flags, 0)
	restoreErr := chmodAt(dir, name, mode)
	if openErr == nil && restoreErr != nil {
		_ = unix.Close(fd)
	}
	return fd, errors.Join(openErr, restoreErr)
}

// Sync flushes a regular file to the disk.
func (c Content) Sync() error {
	if c.file == nil {
		return nil
	}
	return c.file.Sync()
}
