package loader

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// A repository is where git keeps a project.
type repository struct {
	// dir holds the index, and common the config and the hooks.
	dir, common string
	// pointsBack is set for a linked worktree or a submodule whose git folder,
	// outside the project, has been checked to belong to it.
	pointsBack bool
}

var gitPointer = policy.Origin{Source: "a pointer to a git folder"}

// claimRepository protects what git would execute or obey in project.
func (r *resolver) claimRepository(project string) error {
	dotGit := r.Resolve(hostfs.Join(project, ".git"))
	r.pinLinks(dotGit)
	var repo repository
	switch {
	case dotGit.Is(unix.S_IFDIR):
		repo.dir = dotGit.Path
	case dotGit.Is(unix.S_IFREG):
		r.narrow(dotGit, claim{effect: protects}, gitPointer)
		repo.dir = r.followPointer(project, ".git", "gitdir: ")
	case !r.hasGuard():
		r.narrow(dotGit, claim{effect: protects}, policy.Origin{Source: "a new repository's config cannot be checked"})
	}
	if repo.common = repo.dir; repo.dir != "" {
		repo.common = cmp.Or(r.followPointer(repo.dir, "commondir", ""), repo.dir)
	}
	if dotGit.Is(unix.S_IFREG) {
		if repo.pointsBack = r.pointsBack(repo, project); !repo.pointsBack && project == r.workspace && !hostfs.Within(repo.dir, project) {
			r.note("the git folder that .git names does not point back at this project, so it is not granted")
		}
	}
	if dotGit.Err == nil {
		// Without its mark, the next run would take a larger folder for the workspace.
		r.pins = append(r.pins, dotGit.Path)
	}
	r.repositories[project] = repo

	if project == r.workspace && repo.common != "" {
		r.spec.GitHooks = append(r.spec.GitHooks, hostfs.Join(repo.common, "hooks"))
		r.noteMainWorktree(repo)
	}

	seen := map[string]bool{}
	return cmp.Or(r.protectGitFolder(repo.dir, project, seen), r.protectGitFolder(repo.common, project, seen))
}

// protectGitFolder covers dir and its submodules. worktree is where its files
// are checked out, or "" if only its config says so.
func (r *resolver) protectGitFolder(dir, worktree string, seen map[string]bool) error {
	if dir == "" || seen[dir] {
		return nil
	}
	seen[dir] = true
	for _, e := range r.builtin.Git.Protect {
		for _, at := range r.find(hostfs.Join(dir, strings.ReplaceAll(e.Value, "*", config.Wildcard))) {
			// What is missing from a git folder is guarded by its content, unless a symlink leads away.
			if isConfig := strings.HasPrefix(filepath.Base(e.Value), "config"); !at.IsMissing() || len(at.Links) > 0 || !r.hasGuard() {
				r.narrow(at, claim{Rule: policy.Rule{GitConfig: isConfig}, effect: protects, binds: true}, policy.BuiltinOrigin(e))
			}
		}
	}
	r.spec.GitDirs = append(r.spec.GitDirs, dir)
	r.claimLinkedWorktrees(dir)
	var settings []gitrepo.Entry
	config := hostfs.Join(dir, "config")
	err := r.walkGitConfig(config, func(at hostfs.Location, entries []gitrepo.Entry) {
		if at.Path != config {
			r.narrow(at, claim{effect: protects}, policy.Origin{Source: "part of the repository's config"})
		}
		if i := slices.IndexFunc(entries, holdsToken); i >= 0 {
			r.tokens = append(r.tokens, token{at.Path, entries[i]})
		}
		settings = append(settings, entries...)
	})
	if err != nil {
		return err
	}
	for _, e := range settings {
		if e.Key() == "core.worktree" && worktree == "" {
			worktree = hostfs.Absolute(dir, e.Value)
			if pointer := r.Resolve(hostfs.Join(worktree, ".git")); !pointer.Is(unix.S_IFDIR) {
				r.narrow(pointer, claim{effect: protects}, gitPointer)
			}
		}
	}
	var submodules []string
	for _, e := range settings {
		submodules = append(submodules, r.submoduleFolders(dir, worktree, e)...)
	}
	if worktree != "" {
		r.protectHooksPath(worktree, settings)
	}
	for _, sub := range submodules {
		if err := r.protectGitFolder(sub, "", seen); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) protectHooksPath(project string, entries []gitrepo.Entry) {
	for _, e := range entries {
		if e.Key() != "core.hookspath" || e.Value == "" {
			continue
		}
		for _, path := range r.gitPaths(project, e.Value) {
			r.narrow(r.Resolve(path), claim{effect: protects}, policy.Origin{Source: "git's core.hooksPath"})
		}
	}
}

// submoduleFolders returns the git folders that an entry of the config in dir may stand for.
func (r *resolver) submoduleFolders(dir, worktree string, e gitrepo.Entry) (folders []string) {
	if e.Section != "submodule" || e.Subsection == "" {
		return nil
	}
	paths := []string{hostfs.Join(dir, "modules/"+e.Subsection)}
	if e.Name == "gitdir" && e.Value != "" { // With extensions.submodulePathConfig it names the folder.
		// The path starts at the checkout in which it was set, which may be the main one.
		paths = append(paths, hostfs.Absolute(cmp.Or(worktree, dir), e.Value), hostfs.Absolute(filepath.Dir(dir), e.Value))
	}
	for _, path := range paths {
		if at := r.Resolve(path); !at.IsMissing() {
			folders = append(folders, at.Path)
		}
	}
	return folders
}

// pointsBack checks the git folder that project's .git file names, since a
// command can write such a file.
func (r *resolver) pointsBack(repo repository, project string) bool {
	// A command can also dress up a project that it works in as a git folder.
	namedLikeOne := strings.Contains(repo.common+"/", ".git/") || strings.Contains(repo.common+"/", "/.bare/")
	if !namedLikeOne || r.isProject(repo.common) || r.unfit(repo.common) != "" {
		return false
	}
	if repo.dir != repo.common {
		return filepath.Dir(repo.dir) == hostfs.Join(repo.common, "worktrees") && r.followPointer(repo.dir, "gitdir", "") == hostfs.Join(project, ".git")
	}
	text, err := hostfs.Read(hostfs.Join(repo.dir, "config"), config.MaxFileSize)
	entries, _ := gitrepo.ParseConfig(text)
	return err == nil && slices.ContainsFunc(entries, func(e gitrepo.Entry) bool {
		return e.Key() == "core.worktree" && r.Resolve(hostfs.Absolute(repo.dir, e.Value)).Path == project
	})
}

// followPointer returns the real path that a file of git's holds, or "".
func (r *resolver) followPointer(dir, name, prefix string) string {
	text, err := hostfs.Read(hostfs.Join(dir, name), unix.PathMax)
	target, ok := strings.CutPrefix(strings.TrimRight(text, "\r\n"), prefix)
	if err != nil || !ok || target == "" {
		return ""
	}
	at := r.Resolve(hostfs.Absolute(dir, target))
	if r.pinLinks(at); at.IsMissing() {
		return ""
	}
	return at.Path
}

// walkGitConfig visits a config file and those that it includes, whatever their
// conditions. The entries are nil for a file that git could not use either.
func (r *resolver) walkGitConfig(path string, visit func(hostfs.Location, []gitrepo.Entry)) error {
	const maxFiles = 100
	var seen []string
	for queue := []string{path}; len(queue) > 0 && len(seen) < maxFiles; queue = queue[1:] {
		at := r.Resolve(queue[0])
		if slices.Contains(seen, queue[0]) {
			continue
		}
		if seen = append(seen, queue[0]); at.IsMissing() {
			visit(at, nil)
			continue
		}
		text, err := hostfs.Read(at.Path, config.MaxFileSize)
		if errors.Is(err, hostfs.ErrNotRegular) {
			continue
		}
		// Closing a folder must not shed the protection of what the file names.
		if err != nil && (!errors.Is(err, fs.ErrPermission) || r.exposedTree(at.Path) != "") {
			return policy.Mistake(policy.Origin{}, "cannot read git's config "+r.Short(at.Path)+": "+hostfs.Cause(err), "make it readable, and smaller than 1 MiB")
		}
		entries, _ := gitrepo.ParseConfig(text)
		visit(at, entries)
		for _, e := range entries {
			if (e.Section == "include" || e.Section == "includeif") && e.Name == "path" && e.Value != "" {
				dir, _ := filepath.Split(queue[0])
				queue = append(queue, r.gitPaths(dir, e.Value)...)
			}
		}
	}
	return nil
}
