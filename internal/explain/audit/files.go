package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const (
	// headFile says where the log ends. So an append need not read the log, and Verify notices if the last entries
	// have been removed. Whoever reads or appends holds an flock on it.
	headFile = "/head"
	// turnFile is locked before the head. Unlike flock, its POSIX lock tells who holds it, so a cordon that was
	// stopped in the middle of an append can be made to finish. The flock stays for the sake of older releases.
	turnFile = "/turn"
	// lockTimeout is far longer than any append takes.
	lockTimeout = 20 * time.Second
	// maxFileSize is the size at which a new file is begun. No file is ever removed.
	maxFileSize = 8 << 20
)

// Folder returns the directory of the user's log.
func Folder(spec *policy.Spec) string { return spec.StateDir + "/log" }

// FolderName names that directory in a message.
func FolderName(spec *policy.Spec) string { return hostfs.Shorten(Folder(spec), spec.Home) }

func fileName(dir string, number int) string { return fmt.Sprintf("%s/%08d.jsonl", dir, number) }

// fileNumbers lists the log's files, oldest first.
func fileNumbers(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var numbers []int
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".jsonl"))
		if err == nil && fileName(dir, number) == dir+"/"+entry.Name() {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// open opens one of the log's files without following a symlink or waiting on a FIFO. It returns a plain file
// descriptor, because setting up an os.File costs more than the whole append.
func open(path string, flags int) (int, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

func appendToFile(path string, text []byte) error {
	fd, err := open(path, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT)
	if err != nil {
		return err
	}
	for len(text) > 0 {
		var written int
		written, err = unix.Write(fd, text)
		if err != nil {
			break
		}
		text = text[written:]
	}
	closeErr := unix.Close(fd)
	return os.NewSyscallError("write", errors.Join(err, closeErr))
}
