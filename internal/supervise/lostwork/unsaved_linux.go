package lostwork

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/supervise/verdict"
)

// What a command writes in a private directory never reaches the host's directory of that name. A program may take
// such a file for saved, and go on to remove the original or to overwrite the copy. This file refuses those writes.

// RefuseUnsaved refuses a write in a private directory that was evidently meant for the host's.
func (j *Judge) RefuseUnsaved(change event.Change, at event.Place) verdict.Verdict {
	if !j.isPrivate(at.Path) {
		return verdict.Verdict{}
	}
	if change == event.Remove || change == event.Adjust || change.Fails(at) {
		return verdict.Verdict{}
	}
	meant := j.spec.UsualPath(at.Path)
	makesParentOfToolState := change == event.MakeFolder && j.spec.LeadsToToolState(meant)
	if j.spec.IsUserArea(meant) && !makesParentOfToolState {
		return j.UnsavedWrite(at.Path)
	}
	// A program such as cp creates a file under the target's name only because it does not see the host's directory.
	if change == event.Create && isDirOnHost(meant) {
		return j.UnsavedWrite(at.Path)
	}
	return verdict.Verdict{}
}

// IsCopyMeantForHost reports whether a mkdir in a private directory is that of cp -r making its target, while the
// host has a directory of that name. Outside the sandbox cp would have copied into the host's directory.
func (j *Judge) IsCopyMeantForHost(at event.Place, argv func() []string) bool {
	if !j.isPrivate(at.Path) || at.Exists || !isDirOnHost(j.spec.UsualPath(at.Path)) {
		return false
	}
	words := argv()
	return IsProgram(words, "cp") && filepath.Base(words[len(words)-1]) == filepath.Base(at.Path)
}

// RefuseUnsavedMove judges a rename whose target is in a private directory, in a cache or in /dev/shm.
func (j *Judge) RefuseUnsavedMove(from, to event.Place) verdict.Verdict {
	if !j.spec.IsOffHost(to.Path) {
		return verdict.Verdict{}
	}
	if v := j.RefuseUnsaved(event.Replace, to); v.Refuses() {
		return v
	}

	// Outside the sandbox, mv would put its source into the host's directory. Here the source would take that
	// directory's name, and the next mv would overwrite it. A private directory may still be renamed to such a name,
	// because tools do that with their own directories, which they have on the host too.
	isFromHost := j.isWritable(from.Path)
	targetIsDirOnHost := j.isPrivate(to.Path) && isDirOnHost(j.spec.UsualPath(to.Path))
	if targetIsDirOnHost && (isFromHost || j.kindOf(from.Path) == unix.S_IFREG) {
		return j.UnsavedWrite(to.Path)
	}

	// The kernel would answer EXDEV. mv would then copy the file, and remove the only copy that outlasts the run.
	isToSharedMemory := j.spec.IsSharedMemory(to.Path)
	losesHostsFile := isFromHost && !j.store.Keeps(to.Path)
	losesSessionsFile := isToSharedMemory && j.store.Keeps(from.Path)
	if !losesHostsFile && !losesSessionsFile {
		return verdict.Verdict{}
	}
	if isToSharedMemory && len(j.refusedMoves) < maxRefusedMoves {
		j.refusedMoves[from.Path] = to.Path
	}
	return refusalOfTemporaryMove(from.Path, to.Path)
}

// maxRefusedMoves bounds the memory that a command can make the guard spend on [Judge.refusedMoves].
const maxRefusedMoves = 10_000

// RefuseRemovingSource refuses to remove a file after its rename into /dev/shm was refused. Python's shutil.move
// answers any failed rename by copying the file and removing it. A move into an ephemeral /tmp is not followed up in
// this way, because installers move there what they mean to delete.
func (j *Judge) RefuseRemovingSource(path string) verdict.Verdict {
	if len(j.refusedMoves) == 0 {
		return verdict.Verdict{}
	}
	for from := path; from != "/"; from = filepath.Dir(from) {
		if to, wasRefused := j.refusedMoves[from]; wasRefused {
			return refusalOfTemporaryMove(from, to)
		}
	}
	return verdict.Verdict{}
}

func refusalOfTemporaryMove(from, to string) verdict.Verdict {
	v := verdict.Refusal(unix.EACCES, from, event.ReasonTemporary, "default")
	v.Denial.Detail = to
	return v
}

// UnsavedWrite returns the verdict on a write to path that would not be saved. That is a refusal, unless the parent
// directory is missing, in which case the kernel's own error is the truthful one.
func (j *Judge) UnsavedWrite(path string) verdict.Verdict {
	if j.kindOf(filepath.Dir(path)) != unix.S_IFDIR {
		return verdict.Verdict{}
	}
	return verdict.Refusal(unix.EACCES, j.spec.UsualPath(path), event.ReasonUnsaved, "default")
}

func isDirOnHost(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
