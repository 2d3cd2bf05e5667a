package recorder

import (
	"os"
	"path/filepath"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
)

// git-lfs sends its objects from a pre-push hook, which it installs on its first use, and it ignores a failure to do so.
// In a run that cannot hold that change, git push would then succeed without the objects.

// trackPush takes the words of a git command from its subcommand on, and the directory in which that runs.
func (r *Recorder) trackPush(words []string, dir string) {
	if len(words) == 0 || words[0] != "push" || r.view.HoldsChanges && r.view.HasMounts {
		return
	}
	checkout, gitDir := r.repositoryAbove(dir)
	if gitDir == "" || !hasEntries(gitDir+"/lfs/objects") {
		return
	}
	hook := r.hooksDirOf(checkout, gitDir) + "/pre-push"
	if !r.view.Decide(hook).Access.ShowsHost() || hostfs.Exists(hook) {
		return
	}
	r.denials.add(event.Denial{
		Kind: event.KindWrite, Reason: event.ReasonNoHook, Target: hook, Program: "git", Rule: defaultRule,
	}, false)
}

func (r *Recorder) hooksDirOf(checkout, gitDir string) string {
	const key = "core.hookspath"
	hooksDir := gitDir + "/" + gitrepo.HooksDir
	for _, rule := range r.view.Rules {
		if rule.Origin.Key == key && !hostfs.Within(rule.Path, r.view.Workspace) {
			hooksDir = rule.Path // The user's own config names it.
		}
	}
	for _, e := range gitrepo.StoredEntries(gitDir) {
		if e.Key() == key {
			hooksDir = hostfs.Absolute(checkout, e.Value)
		}
	}
	return hostfs.RealPath(hooksDir)
}

// repositoryAbove returns the checkout in which dir lies, and the git directory that has its config. Those are empty if
// the command does not see them, as it can name any directory in a .git file.
func (r *Recorder) repositoryAbove(dir string) (checkout, gitDir string) {
	for ; dir != "/" && r.view.Decide(dir).Access.ShowsHost(); dir = filepath.Dir(dir) {
		gitDir = dir + "/" + gitrepo.DotGit
		if !hostfs.Exists(gitDir) {
			continue
		}
		if target := gitrepo.GitFileTarget(dir); target != "" {
			gitDir = target
		}
		if gitDir = gitrepo.CommonDirOf(hostfs.RealPath(gitDir)); r.view.Decide(gitDir).Access.ShowsHost() {
			return dir, gitDir
		}
		break
	}
	return "", ""
}

func hasEntries(path string) bool {
	fd, err := hostfs.OpenDirExactly(path)
	if err != nil {
		return false
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	names, _ := dir.Readdirnames(1) // An empty directory gives an error.
	return len(names) > 0
}
