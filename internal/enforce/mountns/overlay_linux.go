package mountns

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// A layer may be mounted only once. So a session's runs share a mount namespace
// that is no command's view, mount their overlays there, and take copies.
var sharedFD, ownFD = spawn.NewSlot("session_mounts"), spawn.NewSlot("own_mounts")

// NewShared makes that namespace, and sends its descriptor. It comes before [Stage].
func NewShared(socket int) []spawn.Step {
	return spawn.For("make the session's mount namespace",
		spawn.Unshare(unix.CLONE_NEWNS), spawn.Open("/proc/self/ns/mnt", sharedFD), spawn.SendDescriptor(socket, sharedFD))
}

// UseShared stands for [NewShared] in a run that has inherited the descriptor.
func UseShared(descriptor int) []spawn.Step {
	return spawn.For("keep the session's mount namespace", spawn.Copy(spawn.Int(descriptor), sharedFD))
}

// Overlays holds a copy of the mount of each cache, for [View] to place.
type Overlays struct {
	trees    map[string]*spawn.Slot
	inMemory int
}

// NewOverlays has room for these caches.
func NewOverlays(caches []string) *Overlays {
	o := &Overlays{trees: map[string]*spawn.Slot{}}
	for _, cache := range caches {
		o.trees[cache] = spawn.NewSlot(filepath.Base(cache))
	}
	return o
}

// Review lays a session's layer over the workspace, in pid 1's own namespace. So all that [View] takes from there is the copy's.
func Review(workspace, layer string) []spawn.Step {
	o := NewOverlays([]string{workspace})
	try, then := o.Steps(workspace, layer, []string{workspace})
	return spawn.For("lay a copy over the workspace", slices.Concat(try, then, []spawn.Step{
		spawn.Locate(workspace, targetFD), attach(o.trees[workspace], spawn.From(targetFD), noPath), spawn.Close(targetFD), spawn.Close(o.trees[workspace]),
	})...)
}

// Steps lays a layer over the folder lower, and copies the caches in it. The
// layer is a session's folder, or in memory if that is empty. The steps of try may
// fail, after which others can be tried; those of then must follow in any case.
func (o *Overlays) Steps(lower, layer string, caches []string) (try, then []spawn.Step) {
	if layer == "" {
		o.inMemory++
		layer = stage + "/layer" + strconv.Itoa(o.inMemory)
		try = []spawn.Step{mkdir(layer, 0o700), mkdir(layer+"/upper", 0o700), mkdir(layer+"/work", 0o700), mkdir(layer+"/mount", 0o700)}
	} else {
		try = []spawn.Step{spawn.Enter(spawn.From(sharedFD), unix.CLONE_NEWNS)}
		then = spawn.For("return to the run's mount namespace", spawn.Enter(spawn.From(ownFD), unix.CLONE_NEWNS))
	}

	// The lower folder is named as ".", which no symlink can redirect.
	point, escaped := layer+"/mount", strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace(layer)
	isMounted := restrict(spawn.Int(unix.AT_FDCWD), spawn.String(point), 0, writable)
	try = slices.Concat(try,
		[]spawn.Step{spawn.Locate(lower, sourceFD), spawn.Call("fchdir", unix.SYS_FCHDIR, spawn.From(sourceFD)), spawn.Close(sourceFD)},
		isMounted.Else(mount("cordon", point, "overlay", unix.MS_NOSUID|unix.MS_NODEV,
			"userxattr,volatile,lowerdir=.,upperdir="+escaped+"/upper,workdir="+escaped+"/work")))

	for _, cache := range caches {
		try = append(try, copyTree(point+strings.TrimPrefix(cache, lower), o.trees[cache], writable)...)
	}
	return spawn.For("lay the session over "+lower, try...), then
}
