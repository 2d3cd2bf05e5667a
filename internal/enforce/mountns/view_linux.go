// Package mountns is the mount wall: it builds the view, the file tree that the command sees.
//
// The view starts as an empty directory, so a path that no rule grants does not exist for the command. Each rule then
// adds at most one mount (rules_linux.go), and pivot_root makes the result the root. All that is neither the host's
// nor the session's, such as that first directory and the masks, lives in one tmpfs, the stage (stage_linux.go).
//
// The functions here only return steps. Start reading at [Steps].
package mountns

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// console is the name that the caller's terminal has in the view, where /dev/pts is private.
const console = "/dev/console"

// A Store keeps private directories on disk, from one run to the next. A session is one.
// Commands can write in those directories, so only the store may make things there: it follows no symlink.
type Store interface {
	// FolderFor returns where a private directory is kept, or "" if it is not to be kept.
	FolderFor(rule policy.Rule) string
	MakeFolder(folder string, mode uint32) error
	MakeMountPoint(folder, path string, isDir bool) error
	MakeLink(folder, path, target string) error
}

// Sources are what a view is made of, apart from the host's files.
type Sources struct {
	// Store is nil if nothing is kept.
	Store    Store
	Overlays *Overlays
	// Terminal is the path of the caller's terminal, or empty.
	Terminal string
}

// A placedMount is a mount that is in the view already. Later mounts may go inside it.
type placedMount struct {
	policy.Rule
	// source is its directory on the stage or in the store. It is empty for any other mount.
	source string
	// isStored is set if source is in the store.
	isStored bool
	// isExposed is set if a command that is already running may change what is in the mount, or move it.
	// Paths in it are then looked up from tree and not from the root, so that a mask cannot land on a decoy.
	isExposed bool
	// tree holds a file descriptor of the mount, if one is open.
	tree *spawn.Slot
}

// isOwnDir reports whether the mount is a directory that cordon has made, and so holds none of the host's files.
func (m *placedMount) isOwnDir() bool { return m.source != "" }

// relative returns a path that lies in the mount, as seen from the mount's own root.
func (m *placedMount) relative(path string) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(path, m.Path), "/"), ".")
}

// onStage returns where the stage has a path that lies in the mount.
func (m *placedMount) onStage(path string) string { return filepath.Join(m.source, m.relative(path)) }

// A builder collects the steps that make one view.
type builder struct {
	Sources
	view  *policy.View
	steps []spawn.Step
	// purpose is given to the steps that are added next.
	purpose string
	// err is the first error of the store.
	err    error
	mounts []placedMount
	// made has the paths on the stage that earlier steps make, and stageNames counts those directly in it.
	made       map[string]bool
	stageNames int
}

// Steps builds the view and makes it the root. The steps come after those of [Proc].
func Steps(view *policy.View, from Sources) ([]spawn.Step, error) {
	const usualSteps = 256
	b := &builder{Sources: from, view: view, steps: make([]spawn.Step, 0, usualSteps), made: map[string]bool{}}
	umask := spawn.NewSlot("umask")
	b.purpose = "prepare the new root"
	b.add(spawn.Call("umask", unix.SYS_UMASK, spawn.Int(0)).Into(umask))
	b.makeDir(newRoot, 0o755)

	// The rules are sorted so that each directory comes directly before what is in it.
	for i, rule := range view.Rules {
		hasRulesBeneath := i+1 < len(view.Rules) && hostfs.Within(view.Rules[i+1].Path, rule.Path)
		b.mountRule(rule, hasRulesBeneath)
	}
	for _, path := range view.HiddenTracked {
		b.purpose = "keep " + path + " from looking deleted"
		b.needMountPoint(path, false) // In a hidden directory, that is a file which nobody can open.
	}
	for _, path := range view.NestedGitFiles {
		b.protectIfPresent(path)
	}
	if b.Terminal != "" {
		b.purpose = "show the terminal " + b.Terminal
		b.needMountPoint(console, false)
		b.bind(b.Terminal, console, device, b.mountHolding(console))
	}
	for _, link := range view.Links {
		b.needSymlink(link)
	}
	b.purpose = "make the working directory " + view.Dir
	b.needMountPoint(view.Dir, true) // If it is hidden, the command starts in an empty directory of that name.

	b.purpose = "switch to the new root"
	b.add(
		spawn.Chdir(newRoot),
		// This stacks the old root on the new one, from where umount2 detaches it.
		spawn.Call("pivot_root", unix.SYS_PIVOT_ROOT, spawn.String("."), spawn.String(".")),
		spawn.Call("umount2", unix.SYS_UMOUNT2, spawn.String("."), spawn.Flags(unix.MNT_DETACH)),
		spawn.Call("umask", unix.SYS_UMASK, spawn.From(umask)),
	)
	b.purpose = "enter the working directory " + view.Dir
	b.add(spawn.Chdir(view.Dir))
	return b.steps, b.err
}

func (b *builder) add(steps ...spawn.Step) {
	b.steps = append(b.steps, spawn.For(b.purpose, steps...)...)
}

// checkStore keeps the first error of the store, for [Steps] to return.
func (b *builder) checkStore(err error) {
	if b.err == nil && err != nil {
		b.err = fmt.Errorf("cannot %s in the session: %w", b.purpose, err)
	}
}

// mountHolding returns the innermost mount so far in which path lies. Before the root is mounted, that is a zero one.
func (b *builder) mountHolding(path string) *placedMount {
	for i := range slices.Backward(b.mounts) {
		if hostfs.Within(path, b.mounts[i].Path) {
			return &b.mounts[i]
		}
	}
	return &placedMount{}
}

// needMountPoint makes path exist in the view. In a mount of the host's own files it exists already.
func (b *builder) needMountPoint(path string, isDir bool) {
	switch parent := b.mountHolding(path); {
	case parent.isStored:
		b.checkStore(b.Store.MakeMountPoint(parent.source, parent.relative(path), isDir))
	case parent.isOwnDir() && isDir:
		b.makeDir(parent.onStage(path), 0o755)
	case parent.isOwnDir():
		b.makeEmptyFile(parent.onStage(path))
	}
}

// needSymlink makes a symlink exist in the view. In a mount of the host's own files it exists already.
func (b *builder) needSymlink(link hostfs.Link) {
	b.purpose = "make the link " + link.Path
	switch parent := b.mountHolding(link.Path); {
	case parent.isStored:
		b.checkStore(b.Store.MakeLink(parent.source, parent.relative(link.Path), link.Target))
	case parent.isOwnDir():
		b.makeSymlink(parent.onStage(link.Path), link.Target)
	}
}
