package session

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FreeSpaceHint says how to make room on the disk that holds the state folder.
const FreeSpaceHint = "cordon session list shows what takes the space, and cordon session rm ID or --all frees it"

func isNoSpace(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// IsDiskFull reports whether err comes from a lack of space in the state folder.
// It asks the disk too, since the kernel also uses ENOSPC for limits that have nothing to do with one.
func IsDiskFull(stateDir string, err error) bool {
	// A failed run has given back the little that it took.
	const fewBytes, fewInodes = 4 << 20, 256
	if !errors.Is(err, unix.ENOSPC) {
		return errors.Is(err, unix.EDQUOT)
	}
	var disk unix.Statfs_t
	// There may have been no room for the folder itself.
	for dir := stateDir; unix.Statfs(dir, &disk) != nil; dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	hasNoBlocks := disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < fewBytes
	hasNoInodes := disk.Files > 0 && disk.Ffree < fewInodes
	return hasNoBlocks || hasNoInodes
}
