package guard

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// This file judges the calls that concern the hooks and the config of a repository in a writable directory.

// repositoryRule names the rule in the notes about such a call.
const repositoryRule = "a repository's hooks and config"

// judgeInRepository keeps a command from changing what git obeys in a repository that existed before the run.
//
// In a repository that the run has made it allows everything, and leaves the result to checkRepositories. Such a
// repository may be a copy, whose files are written in any order.
func (g *Guard) judgeInRepository(change event.Change, at event.Place) Verdict {
	name := filepath.Base(at.Path)
	if !gitrepo.IsSignificantName(name) && !gitrepo.IsInHooksDir(at.Path) {
		return Verdict{}
	}
	if hasRoom := g.repositories.makeRoom(1); !hasRoom {
		return tooManyRepositories(at.Path)
	}
	g.trackChange(change, at.Path)

	makesEmptyHooksDir := change == event.MakeFolder && name == gitrepo.HooksDir
	if change == event.Remove || makesEmptyHooksDir {
		return Verdict{}
	}
	repo := g.repositoryObeying(at.Path)
	// A change of mode matters only for a hook, and judgeModeChange sees to that.
	if repo == nil || repo.isNew || change == event.Adjust {
		return Verdict{}
	}
	return refusalInRepository(at)
}

// trackChange records the state of a directory before a change that may make it a repository, or unmake one.
func (g *Guard) trackChange(change event.Change, path string) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case gitrepo.IsMarker(name) && change == event.Remove:
		g.track(dir, "")
	case gitrepo.IsMarker(name):
		g.track(dir, name)
	case name == gitrepo.DotGit && change != event.MakeFolder && change != event.Remove:
		g.repositories.touch(path).isMadeByRun = true
	}
}

// repositoryObeying returns the repository in which git would execute or obey path, and tracks it. It returns nil if
// there is none, or if the path is not the guard's to protect.
func (g *Guard) repositoryObeying(path string) *repository {
	for _, dir := range gitrepo.ObeyingDirs(path) {
		if !g.needsGuarding(path, dir) {
			continue
		}
		if repo := g.track(dir, ""); repo != nil {
			return repo
		}
	}
	return nil
}

// needsGuarding reports whether path is writable only because all of gitDir is. Otherwise it has a rule of its own,
// which either protects it, or shows that the user wants it to be written.
func (g *Guard) needsGuarding(path, gitDir string) bool {
	rule := g.spec.Decide(path)
	return rule.Access == policy.Writable && hostfs.Within(gitDir, rule.Path)
}

// isDisabledHook reports whether path may be a hook in a repository of the user's that git ignores only because it is
// not executable.
func (g *Guard) isDisabledHook(path string) bool {
	if g.spec.Review || !gitrepo.IsInHooksDir(path) || !mayExist(path) {
		return false
	}
	if kindOf(path) == unix.S_IFDIR || unix.Access(path, unix.X_OK) == nil {
		return false
	}
	repo := g.repositoryObeying(path)
	return repo != nil && !repo.isNew
}

// refusalInRepository refuses a change to a hook or a config. It suggests a grant if there is a path to grant.
func refusalInRepository(at event.Place) Verdict {
	v := refusal(unix.EACCES, at.Path, event.ReasonProtected, repositoryRule)
	if gitrepo.IsInHooksDir(at.Path) {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: filepath.Dir(at.Path)}
	} else if at.Exists {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: at.Path}
	}
	return v
}
