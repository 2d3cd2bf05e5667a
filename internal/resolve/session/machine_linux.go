package session

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

func bootID() (string, error) {
	id, err := hostfs.Read("/proc/sys/kernel/random/boot_id", 64)
	return strings.TrimSpace(id), err
}

// birthOf returns when a folder was made, or "" if its file system cannot be relied on for that.
func birthOf(dir string) string {
	var system unix.Statfs_t
	var stat unix.Statx_t
	if unix.Statfs(dir, &system) != nil || unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return fmt.Sprintf("%d.%09d", stat.Btime.Sec, stat.Btime.Nsec)
	}
	return ""
}

func exchange(folder int, one, other string) error {
	return unix.Renameat2(folder, one, folder, other, unix.RENAME_EXCHANGE)
}

func cloneTree(string, int, string) error { return errors.ErrUnsupported }
