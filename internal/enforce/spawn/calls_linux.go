package spawn

import "golang.org/x/sys/unix"

// This file has the steps that more than one wall needs.

var locateExactly = Ref("O_PATH, no symlinks", unix.OpenHow{
	Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
	Resolve: unix.RESOLVE_NO_SYMLINKS,
})

// Locate gets an O_PATH descriptor for path without following any symlink, so
// that one planted after the policy was resolved cannot redirect a rule. If
// path itself is a symlink, the descriptor names the link.
func Locate(path string, fd *Slot) Step {
	return locate(Int(unix.AT_FDCWD), path, fd)
}

// LocateIn is [Locate] for a path beneath the directory that dir holds open, wherever that has been moved.
func LocateIn(dir *Slot, path string, fd *Slot) Step {
	return locate(From(dir), path, fd)
}

func locate(dir Arg, path string, fd *Slot) Step {
	return Call("openat2", unix.SYS_OPENAT2, dir, String(path), locateExactly, Int(unix.SizeofOpenHow)).Into(fd)
}

// IfPresent changes steps that locate files and then use the descriptors, so that they do nothing if a file is missing.
func IfPresent(steps []Step) {
	for i := range steps {
		steps[i].tolerated = unix.EBADF // A step that has failed leaves -1 in its slot.
		if steps[i].trap == unix.SYS_OPENAT2 {
			steps[i].tolerated = unix.ENOENT
		}
		// The file may also be removed after it has been located, and nothing can be mounted from it or on it then.
		steps[i].toleratesMissing = steps[i].trap == unix.SYS_OPEN_TREE || steps[i].trap == unix.SYS_MOVE_MOUNT
	}
}

// Open opens a file for reading. It follows symlinks, so it is only for the kernel's own files, as in /proc.
func Open(path string, fd *Slot) Step {
	flags := Flags(unix.O_RDONLY | unix.O_CLOEXEC)
	return Call("openat", unix.SYS_OPENAT, Int(unix.AT_FDCWD), String(path), flags).Into(fd)
}

// Copy puts a copy of a descriptor in fd.
func Copy(descriptor Arg, fd *Slot) Step {
	return Call("fcntl", unix.SYS_FCNTL, descriptor, Int(unix.F_DUPFD_CLOEXEC), Int(0)).Into(fd)
}

// Enter moves the process into the namespace in fd, which must be of that kind.
func Enter(fd Arg, kind uintptr) Step { return Call("setns", unix.SYS_SETNS, fd, Flags(kind)) }

// EnterUserNamespace moves the process into the user namespace of an inherited descriptor.
func EnterUserNamespace(namespace int) []Step {
	return For("enter the session's user namespace", Enter(Int(namespace), unix.CLONE_NEWUSER))
}

// Close closes the descriptor in fd.
func Close(fd *Slot) Step { return Call("close", unix.SYS_CLOSE, From(fd)) }

// Unshare moves the process into new namespaces.
func Unshare(flags uintptr) Step { return Call("unshare", unix.SYS_UNSHARE, Flags(flags)) }

// Prctl sets one attribute of the process.
func Prctl(option int, value Arg) Step { return Call("prctl", unix.SYS_PRCTL, Int(option), value) }

// Chdir changes the working directory.
func Chdir(path string) Step { return Call("chdir", unix.SYS_CHDIR, String(path)) }

// WriteFile opens path for writing, with extra flags and a mode for O_CREAT,
// and writes content whole.
func WriteFile(path string, flags, mode uintptr, content string) []Step {
	return writeFile(path, flags, mode, String(content), len(content))
}

// WriteUnprinted is [WriteFile] for a new file whose content may hold any bytes, and is left out of a printed plan.
func WriteUnprinted(path string, mode uintptr, content string) []Step {
	data := Ref("content", append([]byte(content), 0)...) // Ref needs at least one byte.
	return writeFile(path, unix.O_CREAT|unix.O_EXCL, mode, data, len(content))
}

func writeFile(path string, flags, mode uintptr, data Arg, size int) []Step {
	fd := NewSlot("file")
	return []Step{
		Call("openat", unix.SYS_OPENAT, Int(unix.AT_FDCWD), String(path),
			Flags(unix.O_WRONLY|unix.O_CLOEXEC|flags), Flags(mode)).Into(fd),
		Call("write", unix.SYS_WRITE, From(fd), data, Int(size)),
		Close(fd),
	}
}

// SendDescriptor passes the descriptor in fd over a Unix socket.
// The same batch must have filled fd, and send it only once.
func SendDescriptor(socket int, fd *Slot) Step {
	data := Words(String(""), Int(1))
	rights := Words(Int(unix.CmsgLen(4)), Flags(unix.SCM_RIGHTS<<32|unix.SOL_SOCKET), From(fd))
	message := Words(Int(0), Int(0), data, Int(1), rights, Int(unix.CmsgSpace(4)), Int(0)) // struct msghdr
	return Call("sendmsg", unix.SYS_SENDMSG, Int(socket), message, Flags(unix.MSG_NOSIGNAL))
}

// Await waits for one byte on a socket, and fails if the other end closes first.
func Await(socket int) Step {
	return Call("read", unix.SYS_READ, Int(socket), Ref("a byte", byte(0)), Int(1))
}

// Awaits reports whether the step is an [Await] on this socket.
func (s Step) Awaits(socket int) bool { return s.trap == unix.SYS_READ && s.args[0] == Int(socket) }
