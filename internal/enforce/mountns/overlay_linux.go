package mountns

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// A cache is shown through an overlay: the host's directory is the lower layer, and the command's writes go to an
// upper layer in the session. The kernel allows only one mount of an upper layer. So a session's overlapping runs
// share a mount namespace that no command sees. They mount their overlays there, and bind them into their own views.

// These slots hold file descriptors of that shared mount namespace, and of the run's own.
var sharedFD, ownFD = spawn.NewSlot("session_mounts"), spawn.NewSlot("own_mounts")

// NewShared makes the shared mount namespace, and sends its file descriptor. The steps come before [Stage].
func NewShared(socket int) []spawn.Step {
	return spawn.For("make the session's mount namespace",
		spawn.Unshare(unix.CLONE_NEWNS),
		spawn.Open("/proc/self/ns/mnt", sharedFD),
		spawn.SendDescriptor(socket, sharedFD))
}

// UseShared replaces [NewShared] in a run that has got the namespace's file descriptor from another run.
func UseShared(descriptor int) []spawn.Step {
	return spawn.For("keep the session's mount namespace", spawn.Copy(spawn.Int(descriptor), sharedFD))
}

// Overlays holds a detached mount of each cache, for [Steps] to attach in the view.
type Overlays struct {
	trees map[string]*spawn.Slot
	// inMemory counts the upper layers that are on the stage.
	inMemory int
}

// NewOverlays returns a slot for each of these caches, which [Overlays.Mount] fills.
func NewOverlays(caches []string) *Overlays {
	o := &Overlays{trees: map[string]*spawn.Slot{}}
	for _, cache := range caches {
		o.trees[cache] = spawn.NewSlot(filepath.Base(cache))
	}
	return o
}

// Review mounts an overlay on the workspace itself, in init's own mount namespace.
// Whatever [Steps] then binds from the workspace is a part of that overlay, and no write reaches the host's files.
func Review(workspace, layer string) []spawn.Step {
	o := NewOverlays([]string{workspace})
	try, cleanUp := o.Mount(workspace, layer, []string{workspace})
	tree := o.trees[workspace]
	attach := []spawn.Step{
		spawn.Locate(workspace, targetFD),
		moveMount(tree, spawn.From(targetFD), noPath),
		spawn.Close(targetFD),
		spawn.Close(tree),
	}
	return spawn.For("lay a copy over the workspace", slices.Concat(try, cleanUp, attach)...)
}

// Mount lays an overlay over the directory lower, and takes a detached mount of each cache in it. layer is the
// session's directory for the upper layer, or "" for one in memory. The steps of try may fail, and others can then be
// tried instead. The steps of cleanUp must follow them in any case.
func (o *Overlays) Mount(lower, layer string, caches []string) (try, cleanUp []spawn.Step) {
	if layer == "" {
		o.inMemory++
		layer = stage + "/layer" + strconv.Itoa(o.inMemory)
		for _, dir := range []string{"", "/upper", "/work", "/mount"} {
			try = append(try, mkdir(layer+dir, 0o700))
		}
	} else {
		try = append(try, spawn.Enter(spawn.From(sharedFD), unix.CLONE_NEWNS))
		cleanUp = spawn.For("return to the run's mount namespace", spawn.Enter(spawn.From(ownFD), unix.CLONE_NEWNS))
	}

	// The options name the lower layer as ".", which no symlink can redirect.
	try = append(try,
		spawn.Locate(lower, sourceFD),
		spawn.Call("fchdir", unix.SYS_FCHDIR, spawn.From(sourceFD)),
		spawn.Close(sourceFD))
	escaped := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace(layer)
	options := "userxattr,volatile,lowerdir=.,upperdir=" + escaped + "/upper,workdir=" + escaped + "/work"

	// mount_setattr succeeds only on a mount point, and so tells whether another run has mounted the overlay already.
	mountPoint := layer + "/mount"
	isMounted := setAttributes(spawn.Int(unix.AT_FDCWD), spawn.String(mountPoint), 0, writable)
	try = append(try, isMounted.Else(mount("cordon", mountPoint, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options))...)

	for _, cache := range caches {
		try = append(try, copyTree(mountPoint+strings.TrimPrefix(cache, lower), o.trees[cache], writable)...)
	}
	return spawn.For("lay the session over "+lower, try...), cleanUp
}
