package guard

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A private folder takes writes that never reach the host. Where a program would take such a
// write for saved, and go on to remove its source or to overwrite it, the guard refuses it first.

// refuseUnsaved judges a change in a private folder.
func (g *Guard) refuseUnsaved(change event.Change, at event.Place) Verdict {
	if _, isPrivate := g.spec.PrivateFolder(at.Path); !isPrivate {
		return Verdict{}
	}
	if change == event.Remove || change == event.Adjust || change.Fails(at) {
		return Verdict{}
	}
	meant := g.spec.UsualPath(at.Path)
	isUsers := g.spec.IsUsersPlace(meant) && (change != event.MakeFolder || !g.spec.LeadsToToolState(meant))
	if isUsers || change == event.Create && isFolderOnHost(meant) {
		return g.unsaved(at.Path)
	}
	return Verdict{}
}

// MakeFolder judges an attempt to make a folder. argv returns the caller's command line.
func (g *Guard) MakeFolder(at event.Place, argv func() []string) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	// cp -r makes its target only if it finds none. Bare it would have copied into the host's folder.
	_, isPrivate := g.spec.PrivateFolder(at.Path)
	if isPrivate && !at.Exists && isFolderOnHost(g.spec.UsualPath(at.Path)) && isCopyingTo(argv(), at.Path) {
		return g.unsaved(at.Path)
	}
	return g.settle(g.change(event.MakeFolder, at), event.MakeFolder, at)
}

func isCopyingTo(argv []string, path string) bool {
	return isRunning(argv, "cp") && filepath.Base(argv[len(argv)-1]) == filepath.Base(path)
}

// refuseUnsavedMove judges what is particular to a rename into a private folder or a cache.
func (g *Guard) refuseUnsavedMove(from, to event.Place) Verdict {
	if !g.spec.IsOffHost(to.Path) {
		return Verdict{}
	}
	_, isPrivate := g.spec.PrivateFolder(to.Path)
	if v := g.refuseUnsaved(event.Replace, to); v.Errno != 0 {
		return v
	}
	// Bare, mv would put its source into that folder. Here the source would take the folder's name, and the next its place.
	// Tools do rename a folder of their own to a name that they have used on the host too.
	isHosts := g.spec.Decide(from.Path).Access == policy.Writable
	if isPrivate && isFolderOnHost(g.spec.UsualPath(to.Path)) && (isHosts || g.kindInView(from.Path) == unix.S_IFREG) {
		return g.unsaved(to.Path)
	}
	// The kernel's EXDEV would have mv copy the file, and remove the only one that lasts.
	toMemory := g.spec.IsSharedMemory(to.Path)
	if isHosts && !g.store.Keeps(to.Path) || toMemory && g.store.Keeps(from.Path) {
		if toMemory && len(g.unmoved) < maxKnown {
			g.unmoved[from.Path] = to.Path
		}
		return refuseTemporary(from.Path, to.Path)
	}
	return Verdict{}
}

// refuseRemovingSource is for a program that answers a refused move to /dev/shm by copying and removing the file,
// as Python does. An ephemeral /tmp is not treated so, since installers move there what they mean to delete.
func (g *Guard) refuseRemovingSource(path string) Verdict {
	for from := path; from != "/" && len(g.unmoved) > 0; from = filepath.Dir(from) {
		if to, isUnmoved := g.unmoved[from]; isUnmoved {
			return refuseTemporary(from, to)
		}
	}
	return Verdict{}
}

func refuseTemporary(from, to string) Verdict {
	v := refusal(unix.EACCES, from, event.ReasonTemporary, "default")
	v.Denial.Detail = to
	return v
}

// unsaved refuses a write, unless the kernel will for want of the folder.
func (g *Guard) unsaved(path string) Verdict {
	if g.kindInView(filepath.Dir(path)) != unix.S_IFDIR {
		return Verdict{}
	}
	return refusal(unix.EACCES, g.spec.UsualPath(path), event.ReasonUnsaved, "default")
}

func isFolderOnHost(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
