package session

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// bootID returns a text that changes with each boot of the machine.
func bootID() (string, error) {
	id, err := hostfs.Read("/proc/sys/kernel/random/boot_id", 64)
	return strings.TrimSpace(id), err
}

// birthTime returns when a directory was created, or "" if its file system is not known to keep that time stable.
func birthTime(dir string) string {
	var fileSystem unix.Statfs_t
	if unix.Statfs(dir, &fileSystem) != nil {
		return ""
	}
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	switch fileSystem.Type {
	case unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return fmt.Sprintf("%d.%09d", stat.Btime.Sec, stat.Btime.Nsec)
	}
	return ""
}

// exchange swaps two names in the directory dir atomically.
func exchange(dir int, one, other string) error {
	return unix.Renameat2(dir, one, dir, other, unix.RENAME_EXCHANGE)
}
