package hostfs

import "golang.org/x/sys/unix"

func openWithoutSymlinks(path string, flags int) (int, error) {
	return unix.Open(path, flags|unix.O_NOFOLLOW_ANY, 0)
}

// Birth returns when the file at path was made, in nanoseconds since 1970, or 0 if that cannot be told.
func Birth(path string) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Btim.Nano()
}

// StableBirth is [Birth] for telling a file from an earlier one at its path.
func StableBirth(path string) int64 { return Birth(path) }
