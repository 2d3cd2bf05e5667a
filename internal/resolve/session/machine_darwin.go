package session

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// bootID returns a text that changes with each boot of the machine.
func bootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

// birthTime returns when a directory was created, or "".
// On macOS a command can change that time. All that it gains is a new, empty session.
func birthTime(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d.%09d", stat.Btim.Sec, stat.Btim.Nsec)
}

// exchange swaps two names in the directory dir atomically.
func exchange(dir int, one, other string) error {
	return unix.RenameatxNp(dir, one, dir, other, unix.RENAME_SWAP)
}

// cloneTree copies the directory source to name in dir. The copy shares the files' blocks,
// so this works only within one APFS volume.
func cloneTree(source string, dir int, name string) error {
	return unix.Clonefileat(unix.AT_FDCWD, source, dir, name, unix.CLONE_NOFOLLOW)
}
