package filetree

import "golang.org/x/sys/unix"

// chmodAt is a chmod that does not follow a symlink at name.
func chmodAt(dir int, name string, mode uint32) error {
	return unix.Fchmodat(dir, name, mode&0o7777, unix.AT_SYMLINK_NOFOLLOW)
}
