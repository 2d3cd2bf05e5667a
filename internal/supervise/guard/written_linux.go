package guard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/staged"
	"cordon/internal/supervise/verdict"
)

// Some files are harmless or not by what is in them, and cp, tar and git itself write them in place: a commondir,
// a .git file, and the copy of one of the user's hooks. Package staged takes the text, and this file judges it.

// usualCommonDir is the text of the commondir in a linked worktree's git directory.
const usualCommonDir = "../..\n"

// judgeByContent answers a call that opens such a file for writing, or that makes a .git which is no regular file.
func (g *Guard) judgeByContent(r Request) (v Verdict, isAnswered bool) {
	path := r.At.Path
	makesDotGit := filepath.Base(path) == gitrepo.DotGit && (r.Kind == fileop.Symlink || r.Kind == fileop.MakeNode)
	if g.spec.Review || r.Change.Fails(r.At) || !makesDotGit && (r.Kind != fileop.Open || !g.isStaged(path)) {
		return Verdict{}, false
	}
	if _, isProtected := g.spec.Protection(path); isProtected || !g.isWritable(path) {
		return Verdict{}, false
	}
	call, err := r.Decode()
	switch {
	case err != nil:
		return verdict.Failure(err), true
	case !g.repositories.makeRoom(1):
		return tooManyRepositories(path), true
	case !makesDotGit:
		return g.stage(path, call, event.ProgramOf(r.Argv())), true
	case r.Kind == fileop.Symlink && g.isSafePointer(path, fileState{kind: unix.S_IFLNK, text: call.Target}):
		return Verdict{}, false
	}
	return refusalOfPointer(path), true
}

// isStaged reports whether what a command writes to path is judged when it closes the file.
func (g *Guard) isStaged(path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	entry := g.obeyedEntry(path)
	if entry == "" && name != gitrepo.DotGit {
		return false
	}
	if kind := nofollow.KindOf(path); kind != 0 && kind != unix.S_IFREG {
		return false
	}
	switch {
	case entry == "":
		return true
	case entry == path && name == gitrepo.CommonDirFile:
		return gitrepo.CommonDirOf(dir) != dir && (!mayExist(path) || g.repositories.isNew(dir))
	case entry != dir || !gitrepo.IsInHooksDir(path) || !gitrepo.IsHookName(name):
		return false
	}
	isUsers := func(hooksDir string) bool { return hooksDir != dir && hostfs.Exists(hooksDir+"/"+name) }
	return !mayExist(path) && g.repositories.isNew(filepath.Dir(dir)) && slices.ContainsFunc(g.spec.GitHooks, isUsers)
}

// stage opens the host's file as the command would, so that the call fails or creates it as usual, and returns a
// nameless file in its place.
func (g *Guard) stage(path string, call fileop.Call, program string) Verdict {
	if g.staged.IsFull() {
		return Verdict{Errno: unix.EMFILE}
	}
	start := staged.Start{IsCreated: !mayExist(path), Program: program}
	if name := filepath.Base(path); name == gitrepo.DotGit {
		g.repositories.touch(path)
	} else if name == gitrepo.CommonDirFile {
		if v := g.judgeMarker(filepath.Dir(path), name); v.Refuses() {
			return v
		}
	}
	flags := call.Flags
	call.Flags &^= unix.O_TRUNC
	host, err := openForCommand(path, call)
	if err != nil {
		return verdict.Failure(err)
	}
	defer host.Close()
	// git may read a commondir back before the guard learns that it is closed, and it has only this one text to write.
	if start.IsCreated && filepath.Base(path) == gitrepo.CommonDirFile {
		_, err = host.WriteString(usualCommonDir)
	} else if !start.IsCreated {
		start.Text, err = nofollow.ReadText(path)
	}
	if err != nil {
		return verdict.Failure(err)
	}
	start.Mode = stateOf(path).mode
	pinned, err := unix.Open(nofollow.ProcPath(int(host.Fd())), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return verdict.Failure(err)
	}
	defer unix.Close(pinned)
	opened, err := g.staged.Open(pinned, flags, start)
	if err != nil {
		return verdict.Failure(err)
	}
	return Verdict{Done: true, Opened: opened}
}

func openForCommand(path string, call fileop.Call) (*os.File, error) {
	root, err := nofollow.OpenPath(unix.AT_FDCWD, "/")
	if err != nil {
		return nil, err
	}
	defer unix.Close(root)
	entry, err := fileop.Locate(root, path[1:])
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return entry.Do(call)
}

// takeStaged judges the staged files that the command has closed. It runs before each call that could depend on one.
func (g *Guard) takeStaged() { g.commitStaged(g.staged.TakeClosed(nofollow.MaxFileSize)) }

func (g *Guard) commitStaged(results []staged.Result) {
	for _, result := range results {
		v := refusalInRepository(event.Place{Path: result.Path})
		if result.Err == nil {
			v = g.commitResult(result)
		}
		if !v.Refuses() {
			continue
		}
		if v.Denial.Kind == "" {
			v.Denial = verdict.Refusal(v.Errno, result.Path, event.ReasonProtected, v.Errno.Error()).Denial
		}
		// The command's calls have all succeeded, so only the note can tell.
		v.Denial.Program, v.Denial.Grant.Key = result.Start.Program, ""
		g.addFinding(v.Denial)
		if result.Start.IsCreated {
			removeIfEmpty(result.Path)
		}
	}
}

// commitResult goes by the path at which the file is by now, since the command may have renamed it while it was open.
func (g *Guard) commitResult(result staged.Result) Verdict {
	path := result.Path
	name, entry := filepath.Base(path), g.obeyedEntry(path)
	_, isProtected := g.spec.Protection(path)
	written := fileState{kind: unix.S_IFREG, text: result.Text, mode: stateOf(path).mode}
	if result.Mode != result.Start.Mode {
		written.mode = result.Mode
	}
	switch {
	case isProtected || !g.isWritable(path) || gitrepo.IsConfigName(name) || gitrepo.IsRebaseFile(path):
	case entry == "" && name == gitrepo.DotGit && !g.isSafePointer(path, written):
		return refusalOfPointer(path)
	case entry == "":
		return writeInPlace(path, written.text, written.mode)
	case g.isHarmlessChange(filepath.Dir(entry), path[len(filepath.Dir(entry))+1:], fileState{}, written):
		return writeInPlace(path, written.text, written.mode)
	}
	return refusalInRepository(event.Place{Path: path})
}

// writeInPlace sets the text and the mode of the host's file.
func writeInPlace(path, text string, mode uint32) Verdict {
	pinned, err := nofollow.OpenPath(unix.AT_FDCWD, path)
	if err != nil {
		return verdict.Failure(err)
	}
	defer unix.Close(pinned)
	var stat unix.Stat_t
	if unix.Fstat(pinned, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		return Verdict{Errno: unix.EINVAL}
	}
	link := nofollow.ProcPath(pinned)
	// A program may create a file that its owner cannot write, and fill it through the descriptor that it got.
	isLocked := stat.Mode&unix.S_IWUSR == 0
	if isLocked {
		err = unix.Chmod(link, stat.Mode&0o777|unix.S_IWUSR)
	}
	err = errors.Join(err, os.WriteFile(link, []byte(text), 0))
	if isLocked || stat.Mode&0o777 != mode {
		err = errors.Join(err, unix.Chmod(link, mode))
	}
	if err != nil {
		return verdict.Failure(err)
	}
	return Verdict{Done: true}
}

// removeIfEmpty removes the file that stage has created for a text that was then refused.
func removeIfEmpty(path string) {
	dir, err := nofollow.OpenPath(unix.AT_FDCWD, filepath.Dir(path))
	if err != nil {
		return
	}
	defer unix.Close(dir)
	var stat unix.Stat_t
	if unix.Fstatat(dir, filepath.Base(path), &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Size == 0 {
		_ = unix.Unlinkat(dir, filepath.Base(path), 0) // An empty file does no harm.
	}
}
