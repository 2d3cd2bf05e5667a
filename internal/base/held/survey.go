package held

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// The bounds on what is copied from the host. MaxBytes is also the size of the largest file that is compared and
// applied, since no command may keep cordon reading for long.
const (
	MaxBytes   = 64 << 20
	MaxEntries = 10000
	maxUnits   = 1000
	// maxScannedBytes bounds a unit with what commands have added to it.
	maxScannedBytes = 2 * MaxBytes
)

// ErrTooLarge is the error for a protected path that is beyond those bounds, or for one unit too many.
var ErrTooLarge = errors.New("too much would be held")

// A survey is what lstat alone says of the host's side of a unit.
type survey struct {
	versions []hostfs.Version
	bytes    int64
	device   uint64
}

// surveyHost returns the versions of the host's files at and beneath path. It fails if a copy of them would not be
// faithful, or would let a command read more than it can.
func surveyHost(path string) ([]hostfs.Version, error) {
	host := hostSide(path)
	defer host.close()
	if hasParent, err := host.hasParent(); !hasParent {
		return nil, err
	}
	s := survey{}
	err := host.tree.At(host.top, func(dir int, _ string) error {
		var stat unix.Stat_t
		err := unix.Fstat(dir, &stat)
		parent := hostfs.VersionOf(&stat)
		s.versions = append(s.versions, hostfs.Version{Inode: parent.Inode})
		return err
	})
	if err == nil {
		err = s.visit(host, ".")
	}
	return s.versions, err
}

func (s *survey) visit(host side, name string) error {
	var stat unix.Stat_t
	err := host.tree.At(host.at(name), func(dir int, name string) error {
		return unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	})
	if err != nil {
		return unlessMissing(err)
	}
	version := hostfs.VersionOf(&stat)
	s.versions = append(s.versions, version)
	s.bytes += stat.Size
	if s.bytes > MaxBytes || len(s.versions) > MaxEntries {
		return ErrTooLarge
	}
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFLNK, kind == unix.S_IFREG && permits(&stat, 0o4):
		return nil
	case kind != unix.S_IFDIR || !permits(&stat, 0o5):
		return fmt.Errorf("%s cannot be copied", host.at(name))
	}
	// Only directories are compared, because the files of an overlay have the devices of its layers.
	if name == "." {
		s.device = version.Device
	}
	if version.Device != s.device {
		return fmt.Errorf("%s is a mount point", host.at(name))
	}
	children, err := host.tree.Names(host.at(name))
	if err != nil {
		return unlessMissing(err)
	}
	for _, child := range children {
		if err := s.visit(host, filepath.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

// permits reports whether a file's mode gives the user these rights. The kernel would also count root's capabilities,
// which a command lacks.
func permits(stat *unix.Stat_t, rights uint32) bool {
	mode := uint32(stat.Mode) //nolint:unconvert,nolintlint // It is narrower on some systems.
	if int(stat.Uid) == os.Geteuid() {
		return mode>>6&rights == rights
	}
	groups, _ := os.Getgroups() // Without them the rights of others count.
	if slices.Contains(append(groups, os.Getegid()), int(stat.Gid)) {
		mode >>= 3
	}
	return mode&rights == rights
}
