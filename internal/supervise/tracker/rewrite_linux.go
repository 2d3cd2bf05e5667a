package tracker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/written"
)

var errOtherFile = errors.New("it is not the file that the values came from")

// A source is the file from which real values were read. Another may take its place, as it does with sed -i.
type source struct {
	// identity is that of the file, and dir that of its directory.
	identity, dir string
	mode          fs.FileMode
}

func sourceAt(path string) source {
	s := source{identity: written.IdentityOf(path), dir: written.IdentityOf(filepath.Dir(path)), mode: 0o600}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		s.mode = info.Mode().Perm()
	}
	return s
}

// rewrite puts text into the file at path, if that is still as it was seen. It writes in place, since the file may be
// a mount point. Unless isLast is set, it fails while a process has the file open, which may write the rest later.
func (s source) rewrite(path string, seen hostfs.Snapshot, text string, isLast bool) error {
	isReplaced := written.IdentityOf(path) != s.identity
	if isReplaced && (seen.HardLinks > 1 || written.IdentityOf(filepath.Dir(path)) != s.dir) {
		return errOtherFile
	}
	file, err := s.openToWrite(path, seen.Version, isReplaced)
	if err != nil {
		return err
	}
	defer file.Close()
	// A lease is granted only on a file that nobody else has open, and makes the next to open it wait. The kernel
	// tells of that with a signal, and Go's runtime thinks nothing of SIGURG.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETSIG, int(unix.SIGURG))
	if err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	}
	if err != nil && !isLast {
		return err
	}
	current, err := io.ReadAll(io.LimitReader(file, int64(len(seen.Text))+1))
	if err != nil || string(current) != seen.Text {
		return errors.Join(err, errOtherFile)
	}
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

// openToWrite follows no symlink. A file that has replaced the source gets its mode: a copy of a masked copy is
// read-only, and everybody may read it.
func (s source) openToWrite(path string, seen hostfs.Version, isReplaced bool) (*os.File, error) {
	file, err := hostfs.OpenExactly(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, err
	}
	if hostfs.VersionOf(&stat) != seen {
		return nil, errOtherFile
	}
	if isReplaced && fs.FileMode(stat.Mode).Perm() != s.mode {
		if err := file.Chmod(s.mode); err != nil {
			return nil, err
		}
	}
	return os.OpenFile("/proc/self/fd/"+strconv.Itoa(int(file.Fd())), os.O_RDWR, 0)
}
