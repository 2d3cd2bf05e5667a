package session

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func bootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

// birthOf returns when a folder was made, or "". A command can change that, and so begin a new session.
func birthOf(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d.%09d", stat.Btim.Sec, stat.Btim.Nsec)
}

func exchange(folder int, one, other string) error {
	return unix.RenameatxNp(folder, one, folder, other, unix.RENAME_SWAP)
}

// cloneTree shares the files' blocks. It works within one APFS volume.
func cloneTree(from string, folder int, name string) error {
	return unix.Clonefileat(unix.AT_FDCWD, from, folder, name, unix.CLONE_NOFOLLOW)
}
