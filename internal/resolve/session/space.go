package session

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FreeSpaceHint tells the user how to make room on the disk that holds the state directory.
const FreeSpaceHint = "cordon session list shows what takes the space, and cordon session rm ID or --all frees it"

// IsDiskFull reports whether err comes from a lack of space in the state directory.
// It checks the disk too, since the kernel also returns ENOSPC for other limits, such as the number of namespaces.
func IsDiskFull(stateDir string, err error) bool {
	// The disk need not be completely full by now, because the failed run has given back the little that it took.
	const fewBytes, fewInodes = 4 << 20, 256
	if !errors.Is(err, unix.ENOSPC) {
		return errors.Is(err, unix.EDQUOT)
	}
	var disk unix.Statfs_t
	// There may have been no room for the state directory itself, so its nearest existing parent stands for it.
	for dir := stateDir; unix.Statfs(dir, &disk) != nil; dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	hasNoBlocks := disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < fewBytes
	hasNoInodes := disk.Files > 0 && disk.Ffree < fewInodes
	return hasNoBlocks || hasNoInodes
}
