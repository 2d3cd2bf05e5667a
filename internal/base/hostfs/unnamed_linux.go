package hostfs

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// replaceFromUnnamed fills a file made with O_TMPFILE, which vanishes with the process, and names it only once it is
// complete. It returns errors.ErrUnsupported if such a file cannot be made or linked here.
func replaceFromUnnamed(path string, fill func(*os.File) error) error {
	dir := filepath.Dir(path)
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil {
		return errors.ErrUnsupported
	}
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	err = link(file, path)
	if err == nil {
		return nil
	}
	if !errors.Is(err, unix.EEXIST) {
		return errors.ErrUnsupported
	}

	// linkat cannot replace a file, so the new one needs a name of its own between these two calls.
	lock(file)
	temporary := temporaryName(dir)
	if err := link(file, temporary); err != nil {
		return errors.ErrUnsupported
	}
	return renameOrRemove(temporary, path)
}

// link gives an open file a name. It goes through /proc because AT_EMPTY_PATH needs a capability on older kernels.
func link(file *os.File, path string) error {
	source := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	return unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
