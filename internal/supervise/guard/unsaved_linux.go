package guard

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// What a command writes in a private directory never reaches the host's directory of that name. A program may take
// such a file for saved, and go on to remove the original or to overwrite the copy. This file refuses those writes.

// refuseUnsaved refuses a write in a private directory that was evidently meant for the host's.
func (g *Guard) refuseUnsaved(change event.Change, at event.Place) Verdict {
	if !g.isPrivate(at.Path) {
		return Verdict{}
	}
	if change == event.Remove || change == event.Adjust || change.Fails(at) {
		return Verdict{}
	}
	meant := g.spec.UsualPath(at.Path)
	makesParentOfToolState := change == event.MakeFolder && g.spec.LeadsToToolState(meant)
	if g.spec.IsUserArea(meant) && !makesParentOfToolState {
		return g.unsavedWrite(at.Path)
	}
	// A program such as cp creates a file under the target's name only because it does not see the host's directory.
	if change == event.Create && isDirOnHost(meant) {
		return g.unsavedWrite(at.Path)
	}
	return Verdict{}
}

// isCopyMeantForHost reports whether a mkdir in a private directory is that of cp -r making its target, while the
// host has a directory of that name. Outside the sandbox cp would have copied into the host's directory.
func (g *Guard) isCopyMeantForHost(at event.Place, argv func() []string) bool {
	if !g.isPrivate(at.Path) || at.Exists || !isDirOnHost(g.spec.UsualPath(at.Path)) {
		return false
	}
	words := argv()
	return isProgram(words, "cp") && filepath.Base(words[len(words)-1]) == filepath.Base(at.Path)
}

// refuseUnsavedMove judges a rename whose target is in a private directory, in a cache or in /dev/shm.
func (g *Guard) refuseUnsavedMove(from, to event.Place) Verdict {
	if !g.spec.IsOffHost(to.Path) {
		return Verdict{}
	}
	if v := g.refuseUnsaved(event.Replace, to); v.refuses() {
		return v
	}

	// Outside the sandbox, mv would put its source into the host's directory. Here the source would take that
	// directory's name, and the next mv would overwrite it. A private directory may still be renamed to such a name,
	// because tools do that with their own directories, which they have on the host too.
	isFromHost := g.isWritable(from.Path)
	targetIsDirOnHost := g.isPrivate(to.Path) && isDirOnHost(g.spec.UsualPath(to.Path))
	if targetIsDirOnHost && (isFromHost || g.view.kindOf(from.Path) == unix.S_IFREG) {
		return g.unsavedWrite(to.Path)
	}

	// The kernel would answer EXDEV. mv would then copy the file, and remove the only copy that outlasts the run.
	isToSharedMemory := g.spec.IsSharedMemory(to.Path)
	losesHostsFile := isFromHost && !g.store.Keeps(to.Path)
	losesSessionsFile := isToSharedMemory && g.store.Keeps(from.Path)
	if !losesHostsFile && !losesSessionsFile {
		return Verdict{}
	}
	if isToSharedMemory && len(g.refusedMoves) < maxRefusedMoves {
		g.refusedMoves[from.Path] = to.Path
	}
	return refusalOfTemporaryMove(from.Path, to.Path)
}

// maxRefusedMoves bounds the memory that a command can make the guard spend on [Guard.refusedMoves].
const maxRefusedMoves = 10_000

// refuseRemovingSource refuses to remove a file after its rename into /dev/shm was refused. Python's shutil.move
// answers any failed rename by copying the file and removing it. A move into an ephemeral /tmp is not followed up in
// this way, because installers move there what they mean to delete.
func (g *Guard) refuseRemovingSource(path string) Verdict {
	if len(g.refusedMoves) == 0 {
		return Verdict{}
	}
	for from := path; from != "/"; from = filepath.Dir(from) {
		if to, wasRefused := g.refusedMoves[from]; wasRefused {
			return refusalOfTemporaryMove(from, to)
		}
	}
	return Verdict{}
}

func refusalOfTemporaryMove(from, to string) Verdict {
	v := refusal(unix.EACCES, from, event.ReasonTemporary, "default")
	v.Denial.Detail = to
	return v
}

// unsavedWrite returns the verdict on a write to path that would not be saved. That is a refusal, unless the parent
// directory is missing, in which case the kernel's own error is the truthful one.
func (g *Guard) unsavedWrite(path string) Verdict {
	if g.view.kindOf(filepath.Dir(path)) != unix.S_IFDIR {
		return Verdict{}
	}
	return refusal(unix.EACCES, g.spec.UsualPath(path), event.ReasonUnsaved, "default")
}

func isDirOnHost(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
