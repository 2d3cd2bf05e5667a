package filetree

import "golang.org/x/sys/unix"

// A Node is what lstat says of a path. The zero Node means that nothing is there.
type Node struct {
	Mode         uint32
	Size         int64
	Inode, Links uint64
	// Modified and Changed are the mtime and the ctime, in nanoseconds since 1970.
	Modified, Changed int64
}

//nolint:unconvert,nolintlint // Mode and Nlink are narrower on some systems.
func nodeOf(stat *unix.Stat_t) Node {
	return Node{
		Mode:     uint32(stat.Mode),
		Size:     stat.Size,
		Inode:    stat.Ino,
		Links:    uint64(stat.Nlink),
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
	}
}

// Exists reports whether anything is there.
func (n Node) Exists() bool { return n.Mode != 0 }

// Kind returns the file's type, such as unix.S_IFDIR.
func (n Node) Kind() uint32 { return n.Mode & unix.S_IFMT }

// Perm returns the permission bits.
func (n Node) Perm() uint32 { return n.Mode & 0o7777 }

// IsDir is true of a directory.
func (n Node) IsDir() bool { return n.Kind() == unix.S_IFDIR }

// IsRegular is true of a regular file.
func (n Node) IsRegular() bool { return n.Kind() == unix.S_IFREG }

// IsSymlink is true of a symlink.
func (n Node) IsSymlink() bool { return n.Kind() == unix.S_IFLNK }

// HasContent is true of a regular file, and of a symlink, whose content is its target.
func (n Node) HasContent() bool { return n.IsRegular() || n.IsSymlink() }

// IsSpecial is true of a device, a socket and a FIFO.
func (n Node) IsSpecial() bool { return n.Exists() && !n.IsDir() && !n.HasContent() }

// IsUnchangedIn reports whether now is the same file as n, untouched. Any two directories count as the same, because
// their entries are compared one by one.
func (n Node) IsUnchangedIn(now Node) bool {
	if n.Links > 1 {
		// Removing or replacing one of a file's other hard links changes these two.
		now.Links = n.Links
		now.Changed = n.Changed
	}
	return n == now || n.IsDir() && now.IsDir()
}
