// Package staged lets a command write a file whose content has to be judged before the host gets it.
//
// The watch sees a file being opened, but not what is then written to it. So the command gets a file descriptor of a
// nameless file, and the supervisor takes the text from there once the command has closed it.
package staged

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxOpen bounds the files that a command can have open in this way, each of which takes two of the supervisor's
// file descriptors.
const maxOpen = 128

// A Set has the files that a command may still be writing. The zero Set is empty.
type Set struct{ files []*file }

type file struct {
	// host is an O_PATH file descriptor of the host's file, which tells where that is after a rename.
	host    int
	content *os.File
	start   Start
}

// A Start is what a file is like when the command opens it.
type Start struct {
	Text string
	Mode uint32
	// IsCreated is set if the host's file was made for this call, and Program is the name of the caller.
	IsCreated bool
	Program   string
}

// A Result is a file that the command has finished writing.
type Result struct {
	Start Start
	// Path is where the host's file is by now.
	Path string
	Text string
	Mode uint32
	// Err is set if the text cannot be read, or is too long.
	Err error
}

// IsFull reports whether [Set.Open] would fail for the number of files.
func (s *Set) IsFull() bool { return len(s.files) >= maxOpen }

// Open returns the file to give to the command, which the caller must close. flags are those of the command's call.
// host is an O_PATH file descriptor of the host's file, and stays the caller's.
func (s *Set) Open(host, flags int, start Start) (*os.File, error) {
	if s.IsFull() {
		return nil, unix.EMFILE
	}
	fd, err := unix.MemfdCreate("cordon-staged", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	f := &file{host: -1, content: os.NewFile(uintptr(fd), "staged"), start: start}
	opened, err := f.prepare(host, flags)
	if err != nil {
		f.close()
		return nil, err
	}
	s.files = append(s.files, f)
	return opened, nil
}

func (f *file) prepare(host, flags int) (opened *os.File, err error) {
	if f.host, err = unix.FcntlInt(uintptr(host), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return nil, err
	}
	if _, err := f.content.WriteString(f.start.Text); err != nil {
		return nil, err
	}
	const kept = unix.O_ACCMODE | unix.O_APPEND | unix.O_TRUNC
	if opened, err = os.OpenFile(linkTo(int(f.content.Fd())), flags&kept, 0); err != nil {
		return nil, err
	}
	// The kernel releases this lock when the last copy of the command's file descriptor is closed.
	fd := int(opened.Fd())
	if err := errors.Join(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.Fchmod(fd, f.start.Mode)); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return opened, nil
}

// TakeClosed returns the files that the command has closed, in the order in which it opened them, and forgets them.
// It leaves out those that the host no longer has. maxSize bounds each text.
func (s *Set) TakeClosed(maxSize int64) []Result {
	return s.take(maxSize, func(f *file) bool { return unix.Flock(int(f.content.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil })
}

// TakeAll is [Set.TakeClosed] for the end of a run.
func (s *Set) TakeAll(maxSize int64) []Result {
	return s.take(maxSize, func(*file) bool { return true })
}

func (s *Set) take(maxSize int64, isDue func(*file) bool) (results []Result) {
	s.files = slices.DeleteFunc(s.files, func(f *file) bool {
		if !isDue(f) {
			return false
		}
		defer f.close()
		var stat unix.Stat_t
		if err := unix.Fstat(f.host, &stat); err != nil || stat.Nlink > 0 {
			results = append(results, f.result(maxSize))
		}
		return true
	})
	return results
}

func (f *file) result(maxSize int64) Result {
	path, pathErr := os.Readlink(linkTo(f.host))
	text, readErr := io.ReadAll(io.NewSectionReader(f.content, 0, maxSize+1))
	if int64(len(text)) > maxSize {
		readErr = unix.EFBIG
	}
	var stat unix.Stat_t
	statErr := unix.Fstat(int(f.content.Fd()), &stat)
	return Result{
		Start: f.start, Path: path, Text: string(text), Mode: stat.Mode & 0o777,
		Err: errors.Join(pathErr, readErr, statErr),
	}
}

func (f *file) close() {
	// Nothing that has to last was written through either.
	_ = f.content.Close()
	_ = unix.Close(f.host)
}

func linkTo(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// IsOpenForWriting reports whether any process can still write the regular file at path without opening it again. The
// kernel gives no read lease on such a file. On a file system that has no leases, the answer is always no.
func IsOpenForWriting(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		var fs unix.Statfs_t
		// NFS answers EAGAIN for any file of which it has no delegation.
		return errors.Is(err, unix.EAGAIN) && unix.Fstatfs(fd, &fs) == nil && fs.Type != unix.NFS_SUPER_MAGIC
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // Closing the file ends the lease too.
	return false
}
