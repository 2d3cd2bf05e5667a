package gitrules

import (
	"cmp"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// pointerDelay is how long git may take from writing its record of a new worktree to writing that worktree's .git.
const pointerDelay = 10 * time.Second

// RepositoryID returns the id under which the user's grants and trust for a project are stored. It stands for one
// directory and its birth time, so a new directory at the path of an old one is another project.
//
// That directory is the project itself, unless the project is a linked worktree or a submodule. It is then the main
// worktree, or the common git directory if that is not a .git. So "git init" does not change a project's id.
func (r *Rules) RepositoryID(project string) string {
	dir := cmp.Or(r.owningGitDir(project), project)
	if dir != project && filepath.Base(dir) == gitrepo.DotGit {
		dir = filepath.Dir(dir)
	}
	return store.LongName(dir + "\x00" + strconv.FormatInt(hostfs.StableBirth(dir), 10))
}

// owningGitDir returns the common git directory of a linked worktree or a submodule, or "". A command can write a .git
// of any kind, so only what the git directory says about the project counts.
func (r *Rules) owningGitDir(project string) string {
	dotGit := hostfs.Join(project, gitrepo.DotGit)
	if !r.Lstat(dotGit).Is(unix.S_IFREG) {
		return ""
	}
	gitDir := r.followPointer(gitrepo.GitFileTarget(project))
	if gitDir == "" {
		return ""
	}
	repo := repository{gitDir: gitDir, commonDir: cmp.Or(r.followPointer(gitrepo.CommonDirTarget(gitDir)), gitDir)}
	// The project's commands could have made a repository inside it say anything.
	if hostfs.Within(repo.commonDir, project) || !r.pointsBack(repo, project) {
		return ""
	}
	if repo.gitDir != repo.commonDir && r.isStaleRecord(repo.gitDir, project) {
		return ""
	}
	return repo.commonDir
}

// isStaleRecord reports whether a linked worktree's git directory was made for something else than the project. git
// keeps that directory when the worktree is deleted, and it then names whatever comes to lie at that path.
func (r *Rules) isStaleRecord(gitDir, project string) bool {
	if len(r.Resolve(gitrepo.BackPointerTarget(gitDir)).Links) > 0 {
		return true // git writes a real path there.
	}
	record, err := hostfs.VersionAt(hostfs.Join(gitDir, gitrepo.BackPointerFile))
	if err != nil {
		return true
	}
	pointerBirth := hostfs.StableBirth(hostfs.Join(project, gitrepo.DotGit))
	return hostfs.StableBirth(project) > record.Changed || pointerBirth > record.Changed+int64(pointerDelay)
}
