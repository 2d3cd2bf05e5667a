package mountns

import (
	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// restriction is a set of mount attributes. They are only ever added, so a host
// mount that is already read-only or noexec stays so.
func restriction(text string, attributes uint64) spawn.Arg {
	return spawn.Ref(text, unix.MountAttr{Attr_set: attributes})
}

var (
	writable = restriction("nosuid,nodev", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	readOnly = restriction("ro,nosuid,nodev", unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	// A device can be written on a read-only mount, but its mode cannot be changed.
	device = restriction("ro,nosuid", unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID)
)

var (
	noPath = spawn.String("")

	sourceFD, targetFD = spawn.NewSlot("source"), spawn.NewSlot("target")
)

// wholeTree has a call act on a file descriptor's mount, and on all that is mounted beneath it.
const wholeTree = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE

// copyTree makes a detached copy of the mount at source, with all that is mounted beneath it, and restricts the copy.
// It works on file descriptors, because a running command may be swapping parts of the path for symlinks.
func copyTree(source string, tree *spawn.Slot, attributes spawn.Arg) []spawn.Step {
	return []spawn.Step{
		spawn.Locate(source, sourceFD),
		openTree(sourceFD, tree),
		spawn.Close(sourceFD),
		setAttributes(spawn.From(tree), noPath, wholeTree, attributes),
	}
}

func openTree(source, tree *spawn.Slot) spawn.Step {
	flags := spawn.Flags(wholeTree | unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC)
	return spawn.Call("open_tree", unix.SYS_OPEN_TREE, spawn.From(source), noPath, flags).Into(tree)
}

// moveMount attaches a detached mount at path in dir.
func moveMount(tree *spawn.Slot, dir, path spawn.Arg) spawn.Step {
	return spawn.Call("move_mount", unix.SYS_MOVE_MOUNT, spawn.From(tree), noPath, dir, path,
		spawn.Flags(unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
}

// bindByName does the work of copyTree and moveMount by path. It is only for paths that no command can redirect.
func bindByName(source, target string, attributes spawn.Arg) []spawn.Step {
	const flags = unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	return []spawn.Step{
		mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""),
		setAttributes(spawn.Int(unix.AT_FDCWD), spawn.String(target), flags, attributes),
	}
}

func setAttributes(dir, path spawn.Arg, flags uintptr, attributes spawn.Arg) spawn.Step {
	return spawn.Call("mount_setattr", unix.SYS_MOUNT_SETATTR, dir, path, spawn.Flags(flags), attributes,
		spawn.Int(unix.MOUNT_ATTR_SIZE_VER0))
}

func mount(source, target, kind string, flags uintptr, options string) spawn.Step {
	return spawn.Call("mount", unix.SYS_MOUNT, spawn.String(source), spawn.String(target), spawn.String(kind),
		spawn.Flags(flags), spawn.String(options))
}

func mkdir(path string, mode uintptr) spawn.Step {
	return spawn.Call("mkdirat", unix.SYS_MKDIRAT, spawn.Int(unix.AT_FDCWD), spawn.String(path), spawn.Flags(mode))
}

// mkfile makes an empty file with no permissions.
func mkfile(path string) spawn.Step {
	return spawn.Call("mknodat", unix.SYS_MKNODAT, spawn.Int(unix.AT_FDCWD), spawn.String(path),
		spawn.Flags(unix.S_IFREG))
}
