package mountns

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// A Cover is a read-only mount that the supervisor lays over a path in a view that is in use, and may take off again.
// It shows a held change. The zero Cover is none.
type Cover struct {
	// Source is the host's path of the file, symlink or directory to show.
	Source string
	// IsDraft is set if that is a file which the command is writing, and no stored change.
	IsDraft bool
	// HasText is set for a file that is made for this mount, with Text in it, and this Mode.
	HasText bool
	Text    string
	Mode    uint32
	// IsMissing is set for a mount on which stat and open fail with ENOENT. IsDir says whether it is for a directory.
	IsMissing, IsDir bool
}

// interfaceRename is struct ifreq as SIOCSIFNAME reads it.
type interfaceRename struct {
	from, to [unix.IFNAMSIZ]byte
	_        [8]byte
}

// Steps lays the cover over name in the directory dir. If replaces is set, they first detach the topmost mount there.
// They are for a process in the run's user namespace. namespace is a file descriptor of the run's mount namespace.
func (c Cover) Steps(namespace, dir int, name string, replaces bool) []spawn.Step {
	tree := spawn.NewSlot("tree")
	var prepare, finish []spawn.Step
	switch {
	case c.IsMissing:
		prepare, finish = c.missingSteps(tree)
	case c.HasText:
		const file = stage + "/text"
		prepare = slices.Concat(Stage(), spawn.WriteUnprinted(file, uintptr(c.Mode), c.Text), copyTree(file, tree, readOnly))
	case c.Source != "":
		prepare = append([]spawn.Step{spawn.Unshare(unix.CLONE_NEWNS)}, copyTree(c.Source, tree, readOnly)...)
	}
	steps := slices.Concat(prepare, []spawn.Step{
		spawn.Enter(spawn.Int(namespace), unix.CLONE_NEWNS), spawn.Call("fchdir", unix.SYS_FCHDIR, spawn.Int(dir)),
	})
	if replaces {
		// The kernel has detached it already if the host has just replaced or removed the file.
		flags := spawn.Flags(unix.MNT_DETACH | unix.UMOUNT_NOFOLLOW)
		steps = append(steps, spawn.Call("umount2", unix.SYS_UMOUNT2, spawn.String(name), flags).Tolerate(unix.EINVAL))
	}
	if prepare != nil {
		steps = append(steps, spawn.Locate(name, targetFD), moveMount(tree, spawn.From(targetFD), noPath))
	}
	return spawn.For("show a held change", append(steps, finish...)...)
}

// missingSteps makes a mount of an unregistered sysctl, as that is a file which can be mounted and yet looks missing.
// It belongs to the loopback interface of a new network namespace, and goes when that is renamed.
func (c Cover) missingSteps(tree *spawn.Slot) (prepare, finish []spawn.Step) {
	source := "/proc/sys/net/ipv4/conf/lo"
	if !c.IsDir {
		source += "/forwarding"
	}
	socket := spawn.NewSlot("socket")
	prepare = append([]spawn.Step{
		spawn.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET),
		spawn.Call("socket", unix.SYS_SOCKET, spawn.Int(unix.AF_INET), spawn.Int(unix.SOCK_DGRAM)).Into(socket),
	}, copyTree(source, tree, readOnly)...)
	rename := spawn.Ref("lo, x", interfaceRename{from: [unix.IFNAMSIZ]byte{'l', 'o'}, to: [unix.IFNAMSIZ]byte{'x'}})
	ioctl := spawn.Call("ioctl", unix.SYS_IOCTL, spawn.From(socket), spawn.Flags(unix.SIOCSIFNAME), rename)
	return prepare, []spawn.Step{ioctl}
}
