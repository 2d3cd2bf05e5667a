package gitrules

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
)

// A repository says where git keeps a project. Both paths are empty if the project has none.
type repository struct {
	// gitDir holds the index, and commonDir the config and the hooks. They differ only for a linked worktree.
	gitDir, commonDir string
	// pointsBack is set for a linked worktree or a submodule whose git directory has been checked to belong to it.
	pointsBack bool
}

// gitFileReason is why a .git that is a file, and holds the path of the git directory, is protected.
const gitFileReason = "a pointer to a git folder"

// AddRepository protects what git would execute or obey in a project.
func (r *Rules) AddRepository(project string) error {
	repo := r.findRepository(project)
	r.repositories[project] = repo
	if project == r.Workspace && repo.commonDir != "" {
		r.Spec.GitHooks = append(r.Spec.GitHooks, hostfs.Join(repo.commonDir, "hooks"))
		r.addMainWorktree(repo)
	}

	visited := map[string]bool{}
	if err := r.protectGitDir(repo.gitDir, project, visited); err != nil {
		return err
	}
	return r.protectGitDir(repo.commonDir, project, visited)
}

// SeparateGitDir returns the git directory of a linked worktree or a submodule, which a commit there has to write.
// It reports false for any other project, and if the directory cannot be shown to belong to this one.
func (r *Rules) SeparateGitDir(project string) (string, bool) {
	repo := r.repositories[project]
	return repo.commonDir, repo.pointsBack
}

// findRepository follows a project's .git, and keeps the command from making it lead elsewhere.
func (r *Rules) findRepository(project string) repository {
	dotGit := r.Resolve(hostfs.Join(project, ".git"))
	r.Candidates.KeepLinksInPlace(dotGit)
	if dotGit.Err == nil {
		// Without its .git, the next run would take a larger directory for the workspace.
		r.Candidates.KeepInPlace(dotGit.Path)
	}

	var repo repository
	switch {
	case dotGit.Is(unix.S_IFDIR):
		repo.gitDir = dotGit.Path
	case dotGit.Is(unix.S_IFREG):
		r.protect(dotGit, gitFileReason)
		repo.gitDir = r.followPointer(gitrepo.GitFileTarget(project))
	case !r.hasGuard():
		r.protect(dotGit, "a new repository's config cannot be checked")
	}
	if repo.gitDir != "" {
		repo.commonDir = cmp.Or(r.followPointer(gitrepo.CommonDirTarget(repo.gitDir)), repo.gitDir)
	}

	if dotGit.Is(unix.S_IFREG) {
		repo.pointsBack = r.pointsBack(repo, project)
		if !repo.pointsBack && project == r.Workspace && !hostfs.Within(repo.gitDir, project) {
			r.Note("the git folder that .git names does not point back at this project, so it is not granted")
		}
	}
	return repo
}

// followPointer takes the path that a file of git's names, or "". It returns the real path, or "".
func (r *Rules) followPointer(target string) string {
	if target == "" {
		return ""
	}
	at := r.Resolve(target)
	r.Candidates.KeepLinksInPlace(at)
	if at.IsMissing() {
		return ""
	}
	return at.Path
}

// pointsBack reports whether the git directory that a project's .git file names also names the project. A command can
// write such a file, and would otherwise get any directory granted in the next run.
func (r *Rules) pointsBack(repo repository, project string) bool {
	// A command that works in another project can also make that project look like a git directory.
	hasUsualName := strings.Contains(repo.commonDir+"/", ".git/") || strings.Contains(repo.commonDir+"/", "/.bare/")
	if !hasUsualName || r.IsProject(repo.commonDir) || !r.CouldBeWorkspace(repo.commonDir) {
		return false
	}

	if repo.gitDir != repo.commonDir { // This is a linked worktree.
		if filepath.Dir(repo.gitDir) != hostfs.Join(repo.commonDir, "worktrees") {
			return false
		}
		return r.followPointer(gitrepo.BackPointerTarget(repo.gitDir)) == hostfs.Join(project, ".git")
	}

	text, err := hostfs.Read(hostfs.Join(repo.gitDir, "config"), gitrepo.MaxConfigSize)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(parseConfig(text), func(e gitrepo.Entry) bool {
		return e.Key() == "core.worktree" && r.Resolve(hostfs.Absolute(repo.gitDir, e.Value)).Path == project
	})
}

// protectGitDir protects the hooks and the config in a git directory, and in those of its submodules.
// worktree is where its files are checked out, or "" if only its config says so.
func (r *Rules) protectGitDir(dir, worktree string, visited map[string]bool) error {
	if dir == "" || visited[dir] {
		return nil
	}
	visited[dir] = true
	r.Spec.GitDirs = append(r.Spec.GitDirs, dir)
	r.protectListedFiles(dir)
	r.addLinkedWorktrees(dir)

	settings, err := r.protectIncludes(dir, worktree)
	if err != nil {
		return err
	}
	if worktree == "" {
		worktree = r.protectSubmoduleCheckout(dir, settings)
	}
	if worktree != "" {
		r.protectHooks(worktree, gitrepo.CommonDirOf(dir), settings)
	}
	stored, err := gitrepo.StoredSubmodules(dir)
	if err != nil {
		return err
	}
	for _, path := range append(gitrepo.SubmoduleGitDirs(settings, dir, worktree), stored...) {
		submodule := r.Resolve(path)
		if submodule.IsMissing() {
			continue
		}
		if err := r.protectGitDir(submodule.Path, "", visited); err != nil {
			return err
		}
	}
	return nil
}

// protectListedFiles protects what the built-in key git.protect lists in a git directory.
func (r *Rules) protectListedFiles(dir string) {
	for _, e := range r.Builtin.Git.Protect {
		isConfig := gitrepo.IsConfigName(filepath.Base(e.Value))
		for _, at := range r.FindIn(dir, e.Value) {
			rule := policy.Rule{GitConfig: isConfig, Holds: true, Origin: policy.BuiltinOrigin(e)}
			// The guard judges a new file in a git directory by its content. It cannot if a symlink leads elsewhere.
			if at.IsMissing() && len(at.Links) == 0 && r.hasGuard() {
				continue
			}
			if len(at.Links) == 0 {
				rule.Governs = filepath.Dir(at.Path)
			}
			r.Candidates.Protect(at, candidate.Candidate{Rule: rule, BindsWorkspace: true})
		}
	}
}

// protectIncludes protects the files that the configs in a git directory include. It returns the settings of them all.
// worktree is where its files are checked out, or "" if that is not known.
func (r *Rules) protectIncludes(gitDir, worktree string) ([]gitrepo.Entry, error) {
	if settings, isRead := r.settings[gitDir]; isRead {
		return settings, nil
	}
	var settings []gitrepo.Entry
	for _, name := range []string{"config", "config.worktree"} {
		files, err := r.readConfig(hostfs.Join(gitDir, name))
		if err != nil {
			return nil, err
		}
		for i, file := range files {
			if i > 0 {
				r.hold(file.Location, worktree, "part of the repository's config")
			}
			if file.Path != hostfs.Join(gitDir, name) {
				r.Included = append(r.Included, file.Path)
			}
			settings = append(settings, file.entries...)
		}
	}
	r.settings[gitDir] = settings
	return settings, nil
}

// protectSubmoduleCheckout protects the .git file in the directory that core.worktree names. It returns that
// directory, or "" if there is no such setting.
func (r *Rules) protectSubmoduleCheckout(gitDir string, settings []gitrepo.Entry) string {
	i := slices.IndexFunc(settings, func(e gitrepo.Entry) bool { return e.Key() == "core.worktree" })
	if i < 0 {
		return ""
	}
	worktree := hostfs.Absolute(gitDir, settings[i].Value)
	dotGit := r.Resolve(hostfs.Join(worktree, gitrepo.DotGit))
	worktree = r.Resolve(worktree).Path
	// The guard judges a new .git by where it leads, so that a submodule which was removed can come back.
	isGuarded := dotGit.IsMissing() && len(dotGit.Links) == 0 && r.hasGuard()
	if !dotGit.Is(unix.S_IFDIR) && !isGuarded {
		r.hold(dotGit, worktree, gitFileReason)
	}
	return worktree
}
