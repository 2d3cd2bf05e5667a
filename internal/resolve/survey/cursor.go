package survey

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// heldLevels bounds the descriptors in a deep tree. A cursor holds those of the nearest so many levels, and
	// one in so many above them.
	heldLevels = 32
	// maxStatNames bounds the names that the kernel looks up for one stat.
	maxStatNames = 8

	minBuffer = 8 << 10
	maxBuffer = 8 << 20

	// direntLength is the offset of d_reclen, on Linux and macOS alike. d_ino comes first.
	direntLength = 16
	notOpen      = -1
)

// A cursor is a position in a tree of directories. It opens a directory only when it has to, and then one name at a
// time from a descriptor that it holds, so that no symlink is followed even if a command swaps one in.
type cursor struct {
	root string
	// path is absolute. It is empty for "/".
	path []byte
	// levels has the root first and the current directory last.
	levels []level
	buffer []byte
	// reliable has the answers of isReliable.
	reliable map[uint64]bool
}

type level struct {
	fd int
	// end is the length of this directory's path.
	end int
}

type dirent struct {
	// name shares its memory with many others, so it must be cloned to be kept.
	name     string
	inode    uint64
	fileType fs.FileMode
}

func newCursor(root string) *cursor {
	path := []byte(strings.TrimSuffix(root, "/"))
	return &cursor{root: root, path: path, levels: []level{{fd: notOpen, end: len(path)}}, reliable: map[uint64]bool{}}
}

func (c *cursor) depth() int { return len(c.levels) - 1 }

func (c *cursor) dirPath() string {
	if c.depth() == 0 {
		return c.root
	}
	return string(c.path)
}

func (c *cursor) pathOf(name string) string         { return string(c.path) + "/" + name }
func (c *cursor) relativePathOf(name string) string { return c.pathOf(name)[c.levels[0].end+1:] }

// enter moves to a subdirectory, unless its path would not fit in PATH_MAX.
func (c *cursor) enter(name string) bool {
	if len(c.path)+len("/")+len(name) >= unix.PathMax {
		return false
	}
	c.path = append(append(c.path, '/'), name...)
	c.levels = append(c.levels, level{fd: notOpen, end: len(c.path)})
	return true
}

func (c *cursor) leave() {
	c.closeLevel(c.depth())
	c.levels = c.levels[:c.depth()]
	c.path = c.path[:c.levels[c.depth()].end]
}

func (c *cursor) close() {
	for depth := range c.levels {
		c.closeLevel(depth)
	}
}

func (c *cursor) closeLevel(depth int) {
	if l := &c.levels[depth]; l.fd != notOpen {
		_ = unix.Close(l.fd) // It was only read.
		l.fd = notOpen
	}
}

// open returns a descriptor of the current directory, which the cursor owns.
func (c *cursor) open() (int, error) { return c.openLevel(c.depth()) }

func (c *cursor) openLevel(depth int) (fd int, err error) {
	l := &c.levels[depth]
	if l.fd != notOpen {
		return l.fd, nil
	}
	parent, name := unix.AT_FDCWD, c.root
	if depth > 0 {
		if parent, err = c.openLevel(depth - 1); err != nil {
			return notOpen, err
		}
		name = string(c.path[c.levels[depth-1].end+1 : l.end])
	}
	fd, err = withoutInterrupts(func() (int, error) {
		return unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
	if err != nil {
		return notOpen, err
	}
	l.fd = fd
	if far := depth - heldLevels; far > 0 && far%heldLevels != 0 {
		c.closeLevel(far)
	}
	return fd, nil
}

func (c *cursor) openAndStat(stat *unix.Stat_t) (int, error) {
	fd, err := c.open()
	if err != nil {
		return notOpen, err
	}
	return fd, unix.Fstat(fd, stat)
}

// stat examines the current directory, usually in one system call. The kernel would follow a symlink that has just
// replaced a directory above, so the answer is good only for recognizing an inode that is already known.
func (c *cursor) stat(stat *unix.Stat_t) error {
	from := c.depth()
	for from > 0 && c.levels[from].fd == notOpen {
		from--
	}
	if c.depth()-from > maxStatNames {
		from = c.depth() - 1
	}
	fd, err := c.openLevel(from)
	if err != nil {
		return err
	}
	if from == c.depth() {
		return unix.Fstat(fd, stat)
	}
	return unix.Fstatat(fd, string(c.path[c.levels[from].end+1:]), stat, unix.AT_SYMLINK_NOFOLLOW)
}

// isReliable reports whether the device of the current directory has a file system of a reliable type.
func (c *cursor) isReliable(device uint64) bool {
	if answer, isKnown := c.reliable[device]; isKnown {
		return answer
	}
	var stat unix.Stat_t
	var statfs unix.Statfs_t
	fd, err := c.openAndStat(&stat)
	if err != nil || deviceOf(&stat) != device || unix.Fstatfs(fd, &statfs) != nil {
		return false
	}
	c.reliable[device] = hasReliableType(&statfs)
	return c.reliable[device]
}

// readEntries calls yield with each entry of the current directory, until that returns false.
func (c *cursor) readEntries(yield func(dirent) bool) error {
	fd, err := c.open()
	if err != nil {
		return err
	}
	if c.buffer == nil {
		c.buffer = make([]byte, minBuffer)
	}
	for {
		n, err := withoutInterrupts(func() (int, error) { return unix.ReadDirent(fd, c.buffer) })
		if err != nil || n == 0 {
			return err
		}
		if wantsMore, err := parseEntries(fd, c.buffer[:n], yield); !wantsMore {
			return err
		}
		// On macOS each call reads the directory from its start, so a large one needs few calls.
		if n > len(c.buffer)/2 && len(c.buffer) < maxBuffer {
			c.buffer = make([]byte, 4*len(c.buffer))
		}
	}
}

// parseEntries calls yield with the entries that one read of the directory fd has returned.
func parseEntries(fd int, records []byte, yield func(dirent) bool) (wantsMore bool, err error) {
	text := string(records)
	for at := 0; at < len(records); at += int(binary.NativeEndian.Uint16(records[at+direntLength:])) {
		name, _, _ := strings.Cut(text[at+direntName:], "\x00")
		if name == "." || name == ".." {
			continue
		}
		// A d_type is the top four bits of st_mode.
		format := uint32(records[at+direntType]) << 12
		if records[at+direntType] == unix.DT_UNKNOWN {
			var stat unix.Stat_t
			err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
			if isGone(err) {
				continue
			}
			if err != nil {
				return false, err
			}
			format = uint32(stat.Mode & unix.S_IFMT) //nolint:unconvert,nolintlint // It has 16 bits on macOS.
		}
		if !yield(dirent{name: name, inode: binary.NativeEndian.Uint64(records[at:]), fileType: typeOf(format)}) {
			return false, nil
		}
	}
	return true, nil
}

func typeOf(format uint32) fs.FileMode {
	switch format {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	case unix.S_IFIFO:
		return fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return fs.ModeSocket
	case unix.S_IFBLK:
		return fs.ModeDevice
	case unix.S_IFCHR:
		return fs.ModeDevice | fs.ModeCharDevice
	}
	return fs.ModeIrregular
}

// isGone reports whether an error says that a directory has been removed, or replaced with a file or a symlink.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func withoutInterrupts(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
