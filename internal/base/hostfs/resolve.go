package hostfs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A Resolver looks at the host's files. It remembers each answer, so that one run
// sees one state of a path and asks about shared folders once.
type Resolver struct {
	Nodes map[string]Node
	// Source, if set, returns the path to look at in another's place.
	Source func(string) string
}

type Node struct {
	Mode   uint32 // st_mode
	Target string // of a symlink
	Err    error
}

// NewResolver has room for about so many paths.
func NewResolver(paths int) *Resolver { return &Resolver{Nodes: make(map[string]Node, paths)} }

func (n Node) Is(kind uint32) bool { return n.Err == nil && n.Mode&unix.S_IFMT == kind }

func (d *Resolver) Lstat(path string) Node {
	n, known := d.Nodes[path]
	if !known {
		var stat unix.Stat_t
		source := path
		if d.Source != nil {
			source = d.Source(path)
		}
		n.Err = unix.Lstat(source, &stat)
		if n.Mode = uint32(stat.Mode); n.Is(unix.S_IFLNK) { //nolint:unconvert,nolintlint // narrower on other systems
			n.Target, n.Err = os.Readlink(source)
		}
		d.Nodes[path] = n
	}
	return n
}

func (d *Resolver) IsElsewhere(path string) bool { return d.Source != nil && d.Source(path) != path }

// A Location is where a path leads.
type Location struct {
	Node
	// Path has no symlinks, as far as it exists.
	Path string
	// Links are the symlinks that were followed.
	Links []Link
	// Left are the folders that ".." led out of.
	Left []string
	// Reached is the last folder that could be looked into, when err is set.
	Reached string
}

// IsMissing tells a path that is not there from one that cannot be examined.
func (l Location) IsMissing() bool {
	return errors.Is(l.Err, unix.ENOENT) || errors.Is(l.Err, unix.ENOTDIR) || errors.Is(l.Err, unix.ELOOP)
}

// Resolve resolves an absolute path as the kernel does, one name at a time.
func (d *Resolver) Resolve(path string) Location {
	const maxLinks = 40
	folder := Node{Mode: unix.S_IFDIR}
	at := Location{Node: folder, Path: "/"}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next, n := Join(at.Path, name), folder
		switch {
		case name == "" || name == ".":
			continue
		case !at.Is(unix.S_IFDIR):
			n.Err = unix.ENOTDIR
		case name == "..":
			next, at.Left = filepath.Dir(at.Path), append(at.Left, at.Path)
		default:
			if n = d.Lstat(next); n.Err == nil {
				next = spellingOnDisk(next)
			}
		}
		if n.Is(unix.S_IFLNK) && len(at.Links) == maxLinks {
			n.Err = unix.ELOOP
		}
		switch {
		case n.Err != nil:
			return Location{Node: n, Path: filepath.Join(next, rest), Links: at.Links, Left: at.Left, Reached: at.Path}
		case n.Is(unix.S_IFLNK):
			at.Links = append(at.Links, Link{next, n.Target})
			if rest = n.Target + "/" + rest; filepath.IsAbs(n.Target) {
				at.Path = "/"
			}
		default:
			at.Node, at.Path = n, next
		}
	}
	return at
}

// RealPath resolves the symlinks in an absolute path, as far as it exists.
func RealPath(path string) string { return NewResolver(0).Resolve(path).Path }

// A Link is a symlink and its content.
type Link struct{ Path, Target string }
