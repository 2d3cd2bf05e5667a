package review

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitindex"
)

// A content is the bytes of a regular file, or the target of a symlink.
type content struct {
	*io.SectionReader
	// file is nil unless this is a regular file.
	file *os.File
}

func textContent(text string) content {
	return content{SectionReader: io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))}
}

// fromStart returns a new reader of the whole content.
func (c content) fromStart() io.Reader { return io.NewSectionReader(c, 0, c.Size()) }

func (c content) close() {
	if c.file != nil {
		_ = c.file.Close()
	}
}

// open returns the content at path, where stat has found n. It is empty unless n is a regular file or a symlink.
func (t *tree) open(path string, n node) (content, error) {
	c := textContent("")
	if !n.hasContent() {
		return c, nil
	}
	err := t.at(path, func(dir int, name string) error {
		if n.isSymlink() {
			var target [unix.PathMax]byte
			size, err := unix.Readlinkat(dir, name, target[:])
			if err != nil {
				return err
			}
			c = textContent(string(target[:size]))
			return nil
		}
		fd, err := openForReading(dir, name, n.Mode)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), filepath.Join(t.root, path))
		c = content{SectionReader: io.NewSectionReader(file, 0, n.Size), file: file}
		return nil
	})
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

func isGitIndex(path string) bool {
	return filepath.Base(path) == "index" && strings.Contains("/"+path, "/.git/")
}

// sum returns a digest of the content at path. For git's index it covers only what is staged, because even
// git status rewrites that file.
func (t *tree) sum(path string, n node) (string, error) {
	c, err := t.open(path, n)
	if err != nil {
		return "", err
	}
	defer c.close()
	if isGitIndex(path) {
		if staged := gitindex.StagedDigest(c); staged != nil {
			return fmt.Sprintf("%x", staged), nil
		}
	}
	sum := sha256.New()
	_, err = io.Copy(sum, c)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
