package hostfs

import "golang.org/x/sys/unix"

func openWithoutSymlinks(path string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// Birth returns when the file at path was made, in nanoseconds since 1970, or 0 if the file system does not say.
func Birth(path string) int64 {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}

// StableBirth is [Birth] for telling a file from an earlier one at its path. It returns 0 on a file system that is not
// known to keep that time for as long as the file exists.
func StableBirth(path string) int64 {
	var fileSystem unix.Statfs_t
	if unix.Statfs(path, &fileSystem) != nil {
		return 0
	}
	switch fileSystem.Type {
	case unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return Birth(path)
	}
	return 0
}
