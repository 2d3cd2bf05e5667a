package mountns

import (
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

const (
	// stage is a tmpfs in which the view is put together. It is mounted over the host's /proc,
	// the one directory that always exists and that the view never needs.
	stage = "/proc"
	// newRoot becomes the command's root directory.
	newRoot = stage + "/view"
	// closedFile masks a hidden file. Nobody can open it, so no program takes it for an empty file.
	closedFile = stage + "/closed"
)

// Stage moves the process into a new mount namespace, and mounts the stage. The host's /proc is out of sight after it.
func Stage() []spawn.Step {
	return spawn.For("make a mount namespace",
		spawn.Unshare(unix.CLONE_NEWNS),
		spawn.Open("/proc/self/ns/mnt", ownFD),
		// What the host mounts later must not propagate into the view, where no rule would restrict it.
		mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""),
		mount("cordon", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700"),
		mkfile(closedFile),
	)
}

// newDir makes an empty directory on the stage, and returns its path.
func (b *builder) newDir(mode uintptr) string {
	path := b.nextName()
	b.makeDir(path, mode)
	return path
}

// newFile makes a read-only file on the stage, and returns its path.
func (b *builder) newFile(content string) string {
	path := b.nextName()
	b.add(spawn.WriteFile(path, unix.O_CREAT|unix.O_EXCL, 0o444, content)...)
	return path
}

// newMaskedCopy is newFile for the masked copy of a secret file. It has the real file's modification time, so that no
// build tool takes it for new, and an access time of zero, which the first read moves.
func (b *builder) newMaskedCopy(content string, modified int64) string {
	path := b.nextName()
	b.add(spawn.WriteUnprinted(path, 0o444, content)...)
	times := spawn.Ref("0, the real file's", unix.Timespec{}, unix.NsecToTimespec(modified))
	b.add(spawn.Call("utimensat", unix.SYS_UTIMENSAT, spawn.Int(unix.AT_FDCWD), spawn.String(path), times, spawn.Int(0)))
	return path
}

func (b *builder) nextName() string {
	b.stageNames++
	return stage + "/" + strconv.Itoa(b.stageNames)
}

// makeDir makes a directory on the stage, and those above it.
// Plain paths are safe here, as no command has written to the stage.
func (b *builder) makeDir(path string, mode uintptr) {
	if path == stage || b.made[path] {
		return
	}
	b.makeDir(filepath.Dir(path), 0o755)
	b.made[path] = true
	b.add(mkdir(path, mode))
}

func (b *builder) makeEmptyFile(path string) {
	if b.made[path] {
		return
	}
	b.makeDir(filepath.Dir(path), 0o755)
	b.made[path] = true
	b.add(mkfile(path))
}

func (b *builder) makeSymlink(path, target string) {
	b.makeDir(filepath.Dir(path), 0o755)
	b.add(spawn.Call("symlinkat", unix.SYS_SYMLINKAT, spawn.String(target), spawn.Int(unix.AT_FDCWD), spawn.String(path)))
}
