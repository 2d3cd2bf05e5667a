package hostfs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the number of symlinks that Linux follows in one lookup before it fails with ELOOP.
const maxLinks = 40

// A Resolver follows the symlinks in the host's paths. Unlike filepath.EvalSymlinks it also resolves a path that does
// not exist yet, and it reports the symlinks on the way, which a command may have planted or may replace.
//
// It caches every lstat, so that its user sees one state of each path and pays once for a directory that many paths
// share. It is not safe for concurrent use.
type Resolver struct {
	// Nodes is the cache.
	Nodes map[string]Node
	// redirect is nil, or as in [NewRedirectingResolver].
	redirect func(string) string
}

// NewResolver returns a Resolver whose cache starts with room for the given number of paths.
func NewResolver(paths int) *Resolver { return &Resolver{Nodes: make(map[string]Node, paths)} }

// NewRedirectingResolver returns a Resolver for a file tree in which some directories are stored elsewhere on the
// host, as a command's private ones are. It examines redirect(path) in place of each path. redirect may be nil.
func NewRedirectingResolver(redirect func(path string) string) *Resolver {
	return &Resolver{Nodes: map[string]Node{}, redirect: redirect}
}

// IsRedirected reports whether the Resolver examines another file in place of path.
func (r *Resolver) IsRedirected(path string) bool { return r.onHost(path) != path }

func (r *Resolver) onHost(path string) string {
	if r.redirect == nil {
		return path
	}
	return r.redirect(path)
}

// A Node is the result of an lstat.
type Node struct {
	// Mode is st_mode: the file's type and its permission bits.
	Mode uint32
	// Target is the content of a symlink.
	Target string
	// Err is set if the file is missing or cannot be examined.
	Err error
	// isAssumed is set for a directory that [Resolver.AssumeDir] has made up.
	isAssumed bool
}

// Is reports whether the file exists and has the given type, such as unix.S_IFDIR.
func (n Node) Is(fileType uint32) bool { return n.Err == nil && n.Mode&unix.S_IFMT == fileType }

// Placeholder is the target of a symlink that cordon puts at a missing path, so that a run has something to mount a
// held file on. Nobody can create the target, so the host's programs find no file there.
const Placeholder = "/proc/cordon/held"

// Lstat examines the file at path, without following a symlink there. A [Placeholder] counts as missing.
func (r *Resolver) Lstat(path string) Node {
	node, isCached := r.Nodes[path]
	if !isCached {
		node = lstat(r.onHost(path))
		r.Nodes[path] = node
	}
	return node
}

func lstat(path string) Node {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return Node{Err: err}
	}
	node := Node{Mode: uint32(stat.Mode)} //nolint:unconvert,nolintlint // Mode is narrower on macOS
	if node.Is(unix.S_IFLNK) {
		node.Target, node.Err = os.Readlink(path)
		// A placeholder can also be removed between the two calls.
		if node.Target == Placeholder || IsMissing(node.Err) {
			return Node{Err: unix.ENOENT}
		}
	}
	return node
}

// AssumeDir makes the Resolver answer as if os.MkdirAll(dir) had succeeded, without changing the disk. dir must be
// the Path of a [Location].
func (r *Resolver) AssumeDir(dir string) {
	for _, path := range Upward(dir) {
		if errors.Is(r.Lstat(path).Err, unix.ENOENT) {
			r.Nodes[path] = Node{Mode: unix.S_IFDIR | 0o700, isAssumed: true}
		}
	}
}

// IsAssumed reports whether path exists only because of [Resolver.AssumeDir].
func (r *Resolver) IsAssumed(path string) bool { return r.Nodes[path].isAssumed }

// A Link is a symlink: the path where it lies, and its content.
type Link struct{ Path, Target string }

// A Location is the result of resolving a path.
type Location struct {
	// Node describes the file at Path. Its Err is set if the lookup failed on the way there.
	Node
	// Path is clean and absolute. It has no symlinks in the part that could be examined.
	Path string
	// Links are the symlinks that were followed, in order.
	Links []Link
	// Exited lists the directories that the lookup left through "..".
	Exited []string
	// Reached is set only if Err is. It is the last path that was found before the lookup failed.
	Reached string
}

// IsMissing reports whether the lookup failed because the path leads to nothing, rather than because something on
// the way cannot be examined.
func (l Location) IsMissing() bool {
	return errors.Is(l.Err, unix.ENOENT) || errors.Is(l.Err, unix.ENOTDIR) || errors.Is(l.Err, unix.ELOOP)
}

// Resolve looks an absolute path up as the kernel does, one name at a time, and follows a symlink at its end too.
// Unlike the kernel, it accepts a slash or a "." after a file, and does not need search permission for "..".
func (r *Resolver) Resolve(path string) Location {
	directory := Node{Mode: unix.S_IFDIR}
	at := Location{Node: directory, Path: "/"}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		next := Join(at.Path, name)
		if !at.Is(unix.S_IFDIR) {
			return at.failed(unix.ENOTDIR, next, rest)
		}
		if name == ".." {
			at.Exited = append(at.Exited, at.Path)
			at.Node, at.Path = directory, filepath.Dir(at.Path)
			continue
		}

		node := r.Lstat(next)
		if node.Err != nil {
			return at.failed(node.Err, next, rest)
		}
		next = spellingOnDisk(next)
		if !node.Is(unix.S_IFLNK) {
			at.Node, at.Path = node, next
			continue
		}

		if len(at.Links) == maxLinks {
			return at.failed(unix.ELOOP, next, rest)
		}
		at.Links = append(at.Links, Link{Path: next, Target: node.Target})
		rest = node.Target + "/" + rest
		if filepath.IsAbs(node.Target) {
			at.Path = "/"
		}
	}
	return at
}

// failed returns the result of a lookup that got as far as l, and failed at next with the names in rest still to go.
func (l Location) failed(err error, next, rest string) Location {
	l.Node = Node{Err: err}
	l.Reached = l.Path
	l.Path = filepath.Join(next, rest)
	return l
}

// RealPath resolves the symlinks in an absolute path, as far as the path exists.
func RealPath(path string) string { return NewResolver(0).Resolve(path).Path }
