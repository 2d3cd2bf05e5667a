package guard

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/gitfiles"
	"cordon/internal/supervise/gitsettings"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// A command never writes a repository's config or the list of a rebase itself. This file hands the calls that would to
// package gitfiles, which gives the host the harmless part.

func (g *Guard) newKeeper() *gitfiles.Keeper {
	return &gitfiles.Keeper{
		Judge: gitsettings.Judge{
			Spec: &g.spec.Spec, Network: func() *policy.Network { return g.network() }, IsNew: g.repositories.isNew,
		},
		IsMasked: g.isMasked,
		Protect: func(path string) {
			if rule := g.spec.Decide(path); rule.GitConfig {
				g.view.restoreMounts([]policy.Rule{rule})
				g.refreshCopy(path)
			}
		},
	}
}

// isGuardedConfig reports whether path is a repository's config that the guard writes on the command's behalf.
func (g *Guard) isGuardedConfig(path string) bool {
	if g.spec.Review || !gitrepo.IsConfigName(filepath.Base(path)) || !g.isWritable(path+gitrepo.LockSuffix) {
		return false
	}
	if rule := g.spec.Decide(path); rule.Access != policy.Writable {
		return rule.GitConfig && rule.Path == path
	}
	return g.obeyedEntry(path) == path
}

// isGuardedRebase reports whether path is a file of a rebase that the guard writes on the command's behalf.
func (g *Guard) isGuardedRebase(path string) bool {
	return gitrepo.IsRebaseFile(path) && !g.spec.Review && g.needsGuarding(path, filepath.Dir(filepath.Dir(path)))
}

// isKept reports whether the keeper takes every write to path. Without holding, a config takes only git's own way,
// unless its repository is new, and so may be a copy in the making.
func (g *Guard) isKept(path string) bool {
	if !g.canHold() {
		return g.isGuardedRebase(path) || g.isGuardedConfig(path) && g.repositories.isNew(filepath.Dir(path))
	}
	return (g.isGuardedRebase(path) || g.isGuardedConfig(path)) && !g.isStored(path) && !g.holder.LooksGone(path)
}

// keep carries out a call that writes such a file directly, and reports whether it is one.
func (g *Guard) keep(r Request) (v Verdict, isKept bool) {
	path := r.At.Path
	isRevived := r.Kind == fileop.Open && r.Change != event.Write && g.reviveConfig(r.At)
	if !g.isKept(path) || r.Change.Fails(r.At) && !isRevived {
		return Verdict{}, false
	}
	switch {
	case r.Kind == fileop.Unlink:
		err := g.keeper.Forget(path)
		return g.verdictOfKeeping(path, err), err != nil
	case r.Kind == fileop.Open, r.Kind == fileop.Truncate:
	case r.Change != event.Adjust:
		return Verdict{}, false
	default:
		g.followHeld()
		if r.Kind != fileop.Chmod || !g.keeper.HasCoverAt(path) {
			return Verdict{Done: true}, r.Kind == fileop.SetTimes && g.keeper.HasCoverAt(path)
		}
	}
	call, err := r.Decode()
	switch {
	case err != nil:
		return verdict.Failure(err), true
	case r.Kind == fileop.Truncate:
		return g.verdictOfKeeping(path, g.keeper.Truncate(path, call.Length)), true
	case r.Kind == fileop.Chmod:
		return g.verdictOfKeeping(path, g.keeper.Chmod(path, call.Mode)), true
	}
	if isRevived {
		call.Flags |= unix.O_TRUNC
	}
	opened, err := g.keeper.Open(path, call.Flags)
	v = g.verdictOfKeeping(path, err)
	v.Opened = opened
	return v, true
}

// commitsFile reports whether a rename is a request to give such a file the text of another.
func (g *Guard) commitsFile(from, to event.Place) bool {
	if from.Path == to.Path+gitrepo.LockSuffix && !g.canHold() {
		return g.isGuardedConfig(to.Path) || g.isGuardedRebase(to.Path)
	}
	if from.Path == to.Path || !g.isKept(to.Path) || !g.units.CanCopyFor(from.Path) {
		return false
	}
	isHeld := g.canHold() && g.units.TargetAt(event.Remove, from).Unit != ""
	return !isHeld && !g.judge(event.Remove, from).Refuses()
}

// refuseInRebase refuses the ways to fill a rebase's directory that would get past the keeper.
func (g *Guard) refuseInRebase(change event.Change, at event.Place) Verdict {
	isDir := gitrepo.IsRebaseDir(at.Path)
	switch {
	case g.spec.Review || change == event.Remove || change == event.Adjust:
		return Verdict{}
	case isDir && change == event.Replace:
		return verdict.CopyInstead()
	case isDir && change == event.Make, g.isGuardedRebase(at.Path):
		return g.verdictOfKeeping(at.Path, gitfiles.RefusalOfRebase())
	}
	return Verdict{}
}

// refuseRemoteFile refuses to define a remote by a file, which would redirect a push without any change to the config.
func (g *Guard) refuseRemoteFile(change event.Change, at event.Place) Verdict {
	dir := filepath.Dir(at.Path)
	if gitrepo.IsRemotesDir(at.Path) && (change == event.Make || change == event.Replace) {
		dir = at.Path
	}
	if !gitrepo.IsRemotesDir(dir) || g.spec.Review || change == event.Remove || change == event.Adjust {
		return Verdict{}
	}
	gitDir := filepath.Dir(dir)
	if !isGitDir(gitDir) || g.repositories.isNew(gitDir) || !g.needsGuarding(at.Path, gitDir) {
		return Verdict{}
	}
	return verdict.Refusal(unix.EACCES, at.Path, event.ReasonProtected, "git would take it for a remote; use git remote add")
}

// refuseRebaseWithExec stops git rebase --exec at its first change, in a run that would have to refuse its list.
func (g *Guard) refuseRebaseWithExec(at event.Place, argv func() []string) Verdict {
	list := at.Path + "/" + gitrepo.RebaseList
	if g.canHold() || at.Exists || !g.isGuardedRebase(list) || !gitrepo.AsksForExec(argv()) {
		return Verdict{}
	}
	return g.verdictOfKeeping(list, gitfiles.RefusalOfRebase())
}

// showRebase has the command find the exec lines of a rebase that is unfinished in gitDir.
func (g *Guard) showRebase(gitDir string) {
	if list := gitDir + "/" + gitrepo.RebaseDir + "/" + gitrepo.RebaseList; g.canHold() && g.isKept(list) {
		g.keeper.ShowRebase(list)
	}
}

// reviveConfig is for a call that makes a file. If that is a config which the command has removed, as mv
// and some editors do first, the new text is a change of settings like any other. It reports whether that is so.
func (g *Guard) reviveConfig(at event.Place) bool {
	if !g.canHold() || !g.isStored(at.Path) || !g.isGuardedConfig(at.Path) || g.holder.LooksGone(at.Path) {
		return false
	}
	return g.holder.UndoRemoval(at.Path) == nil && !g.isStored(at.Path)
}

func (g *Guard) verdictOfKeeping(path string, err error) Verdict {
	refused, isRefused := errors.AsType[*gitfiles.RefusedError](err)
	switch {
	case err == nil:
		return Verdict{Done: true}
	case !isRefused:
		return verdict.Failure(err)
	}
	v := Verdict{Errno: unix.EPERM, Denial: refused.Denial(path)}
	// A grant needs a path that exists before the command starts. One of a masked config would reveal its credentials.
	isGrantable := hostfs.Exists(path) && !g.isMasked(path) && !g.repositories.isNew(filepath.Dir(path))
	if refused.Reason == event.ReasonSetting && isGrantable {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: path}
	}
	return v
}

// judgeConfigChange is [gitsettings.Judge.Change].
func (g *Guard) judgeConfigChange(gitDir, oldText, newText string) (key string, isAllowed bool) {
	return g.keeper.Judge.Change(gitDir, oldText, newText)
}

// isHarmlessGitFile reports whether a held file is a hook of git-lfs's, or a config with only harmless changes.
func (g *Guard) isHarmlessGitFile(path, content string) bool {
	if g.isGuardedConfig(path) {
		return g.keeper.IsHarmless(path, content)
	}
	return g.keeper.Judge.IsLFSHook(path, content) || gitrepo.IsSubmodulePointer(path, content, g.spec.GitDirs)
}

// chmodConfig sets the mode of a protected config if at most the owner's execute bit changes, and reports whether it
// has. git init toggles that bit as a test, and after a failure would conclude that the file system keeps no modes.
func chmodConfig(path string, mode uint32) bool {
	file, _, err := nofollow.OpenRegular(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	fd := int(file.Fd())
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return false
	}
	if changedBits := (stat.Mode ^ mode) & 0o7777; changedBits&^unix.S_IXUSR != 0 {
		return false
	}
	return unix.Fchmod(fd, mode&0o7777) == nil
}

// chmodMaskedConfig is chmodConfig for a masked config, where git must find the new mode on the copy. That takes a
// copy with a writable mount. The host's file keeps its mode.
func (g *Guard) chmodMaskedConfig(path string, mode uint32) bool {
	const modeOfCopy = 0o444
	shown, _ := g.copies.Shown(path)
	if shown.Masking == nil || mode&0o7777&^(unix.S_IWUSR|unix.S_IXUSR) != modeOfCopy {
		return false
	}
	return g.view.Mount(withRecordsReads(shown, true)) == nil && g.view.chmodMounted(path, mode) == nil
}
