package review

import "golang.org/x/sys/unix"

// A node is what lstat says of a path. The zero node means that nothing is there.
type node struct {
	Mode         uint32
	Size         int64
	Inode, Links uint64
	// Modified and Changed are the mtime and the ctime, in nanoseconds since 1970.
	Modified, Changed int64
}

//nolint:unconvert,nolintlint // Mode and Nlink are narrower on some systems.
func nodeOf(stat *unix.Stat_t) node {
	return node{
		Mode:     uint32(stat.Mode),
		Size:     stat.Size,
		Inode:    stat.Ino,
		Links:    uint64(stat.Nlink),
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
	}
}

func (n node) exists() bool    { return n.Mode != 0 }
func (n node) kind() uint32    { return n.Mode & unix.S_IFMT }
func (n node) perm() uint32    { return n.Mode & 0o7777 }
func (n node) isDir() bool     { return n.kind() == unix.S_IFDIR }
func (n node) isRegular() bool { return n.kind() == unix.S_IFREG }
func (n node) isSymlink() bool { return n.kind() == unix.S_IFLNK }

// hasContent is true of a regular file, and of a symlink, whose content is its target.
func (n node) hasContent() bool { return n.isRegular() || n.isSymlink() }

// isSpecial is true of a device, a socket and a FIFO.
func (n node) isSpecial() bool { return n.exists() && !n.isDir() && !n.hasContent() }

// isUnchangedIn reports whether now is the same file as n, untouched. Any two directories count as the same, because
// their entries are compared one by one.
func (n node) isUnchangedIn(now node) bool {
	if n.Links > 1 {
		// Removing or replacing one of a file's other hard links changes these two.
		now.Links = n.Links
		now.Changed = n.Changed
	}
	return n == now || n.isDir() && now.isDir()
}
