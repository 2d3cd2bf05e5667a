// Package mountns builds the command's view of the files.
//
// Everything in the view that is neither the host's nor the session's (the root,
// the masks) lives in one tmpfs, the stage, and is bound from there.
package mountns

import (
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

const (
	// The stage lies over the host's /proc, the one folder that always exists
	// and is never bound into the view.
	stage = "/proc"
	// view is where the new root is assembled.
	view = stage + "/view"
	// closedFile masks a hidden file. Nobody can open it, so it is not taken for an empty one.
	closedFile = stage + "/closed"
)

// Stage moves the process into a mount namespace of its own that holds the
// stage. The host's /proc is out of sight from then on.
func Stage() []spawn.Step {
	return spawn.For("make a mount namespace",
		spawn.Unshare(unix.CLONE_NEWNS),
		spawn.Open("/proc/self/ns/mnt", ownFD),
		// A later mount on the host must not appear inside with rights of its own.
		mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""),
		mount("cordon", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700"),
		mkfile(closedFile),
	)
}

// newFolder makes an empty folder on the stage.
func (b *builder) newFolder(mode uintptr) string {
	path := b.nextName()
	b.makeFolder(path, mode)
	return path
}

// newFile makes a file on the stage that holds content.
func (b *builder) newFile(content string) string {
	path := b.nextName()
	b.do(spawn.WriteFile(path, unix.O_CREAT|unix.O_EXCL, 0o444, content)...)
	return path
}

func (b *builder) nextName() string {
	b.names++
	return stage + "/" + strconv.Itoa(b.names)
}

// makeFolder makes a folder on the stage, and those above it. No command has
// written to the stage, so its paths hold no symlink but the view's own.
func (b *builder) makeFolder(path string, mode uintptr) {
	if path == stage || b.made[path] {
		return
	}
	b.makeFolder(filepath.Dir(path), 0o755)
	b.made[path] = true
	b.do(mkdir(path, mode))
}

func (b *builder) makeMountPoint(path string, isDir bool) {
	if isDir {
		b.makeFolder(path, 0o755)
	} else if !b.made[path] {
		b.makeFolder(filepath.Dir(path), 0o755)
		b.made[path] = true
		b.do(mkfile(path))
	}
}

func (b *builder) makeLink(path, target string) {
	b.makeFolder(filepath.Dir(path), 0o755)
	b.do(spawn.Call("symlinkat", unix.SYS_SYMLINKAT, spawn.String(target), spawn.Int(unix.AT_FDCWD), spawn.String(path)))
}
