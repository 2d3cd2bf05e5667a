package policy

import "io/fs"

// Relocation says where a tier without mounts has put the command's own folders.
type Relocation struct {
	// Mirror has each path that lasts with the session beneath it, at its full length.
	Mirror string
	// Temporary stands for /tmp, and Memory for /dev/shm.
	Temporary, Memory string
	// TemporaryName is a short path that leads to Temporary, as that of a Unix socket has 107 bytes at most.
	TemporaryName string
	// Shared are further symlinks to Temporary, of one name, in the folders that macOS has for the user.
	Shared []string
	// Entries are what Mirror must hold, each after its folder.
	Entries []RelocatedEntry
}

// A RelocatedEntry is a folder, a file or a symlink.
type RelocatedEntry struct {
	// Path is the one that it stands for.
	Path string
	Kind fs.FileMode
	// Text is a file's content or a symlink's.
	Text string
	// Replaceable is set for a symlink to the host's downloads, which a directory of the session's may replace.
	Replaceable bool
}
