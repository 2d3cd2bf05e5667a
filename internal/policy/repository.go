package policy

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/gitfile"
	"cordon/internal/hostfile"
)

// A repository is where git keeps a project.
type repository struct {
	// dir holds the index.
	dir string
	// shared is the git folder of a linked worktree or a submodule, which lies
	// outside the project and has been checked to belong to it.
	shared string
}

// claimRepository protects what git would execute or obey in project.
func (r *resolver) claimRepository(project string) error {
	dotGit := r.locate(inside(project, ".git"))
	r.pinLinks(dotGit)
	var repo repository
	switch {
	case dotGit.is(unix.S_IFDIR):
		repo.dir = dotGit.path
	case dotGit.is(unix.S_IFREG):
		r.narrow(dotGit, claim{effect: protects}, Origin{Source: "the pointer to the git folder"})
		repo = r.followGitFile(project)
	}
	if dotGit.err == nil {
		// Without its mark, the next run would take a larger folder for the workspace.
		r.pins = append(r.pins, dotGit.path)
	}
	r.repositories[project] = repo

	for _, dir := range slices.Compact([]string{repo.dir, repo.shared}) {
		if dir == "" {
			continue
		}
		for _, e := range r.builtin.entries[keyGitProtect] {
			for _, at := range r.find(inside(dir, strings.ReplaceAll(e.value, "*", wildcard))) {
				r.narrow(at, claim{effect: protects, binds: true}, e.origin)
			}
		}
		err := r.walkGitConfig(inside(dir, "config"), func(at location, entries []gitfile.Entry) {
			r.narrow(at, claim{effect: protects}, Origin{Source: "part of the repository's config"})
			r.protectHooksPath(project, entries)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) protectHooksPath(project string, entries []gitfile.Entry) {
	for _, e := range entries {
		if e.Key() == "core.hookspath" && e.Value != "" {
			r.narrow(r.locate(r.gitPath(project, e.Value)), claim{effect: protects}, Origin{Source: "git's core.hooksPath"})
		}
	}
}

// followGitFile finds the git folder that project's .git file names. A command
// can write such a file, so the folder counts only if it points back.
func (r *resolver) followGitFile(project string) repository {
	dir := r.followPointer(project, ".git", "gitdir: ")
	if dir == "" {
		return repository{}
	}
	shared := ""
	if r.followPointer(dir, "gitdir", "") == inside(project, ".git") {
		if common := r.followPointer(dir, "commondir", ""); filepath.Dir(dir) == inside(common, "worktrees") {
			shared = common
		}
	} else if text, err := hostfile.Read(inside(dir, "config"), maxFileSize); err == nil {
		for _, e := range gitfile.ParseConfig(text) {
			if e.Key() == "core.worktree" && r.locate(absolute(dir, e.Value)).path == project {
				shared = dir
			}
		}
	}
	// A command can also dress up a project that it works in as a git folder.
	namedLikeOne := strings.Contains(shared+"/", ".git/") || strings.Contains(shared+"/", "/.bare/")
	if !namedLikeOne || r.isProject(shared) || r.unfit(shared) != "" {
		if project == r.workspace && !Within(dir, project) {
			r.note("the git folder that .git names does not point back at this project, so it is not granted")
		}
		shared = ""
	}
	return repository{dir: dir, shared: shared}
}

// followPointer returns the real path that a file of git's holds, or "".
func (r *resolver) followPointer(dir, name, prefix string) string {
	text, err := hostfile.Read(inside(dir, name), unix.PathMax)
	target, ok := strings.CutPrefix(strings.TrimRight(text, "\r\n"), prefix)
	if err != nil || !ok || target == "" {
		return ""
	}
	if at := r.locate(absolute(dir, target)); at.err == nil {
		return at.path
	}
	return ""
}

// walkGitConfig visits a config file and those that it includes, whatever their
// conditions. The entries are nil for a file that git could not use either.
func (r *resolver) walkGitConfig(path string, visit func(location, []gitfile.Entry)) error {
	const maxFiles = 100
	var seen []string
	for queue := []string{path}; len(queue) > 0 && len(seen) < maxFiles; queue = queue[1:] {
		at := r.locate(queue[0])
		if at.missing() || slices.Contains(seen, queue[0]) {
			continue
		}
		seen = append(seen, queue[0])
		text, err := hostfile.Read(at.path, maxFileSize)
		if errors.Is(err, hostfile.ErrNotRegular) {
			continue
		}
		// Closing a folder must not shed the protection of what the file names.
		if err != nil && (!errors.Is(err, fs.ErrPermission) || Within(at.path, r.workspace)) {
			return mistake(Origin{}, "cannot read git's config "+r.short(at.path)+": "+reason(err), "make it readable, and smaller than 1 MiB")
		}
		entries := gitfile.ParseConfig(text)
		visit(at, entries)
		for _, e := range entries {
			if (e.Section == "include" || e.Section == "includeif") && e.Name == "path" && e.Value != "" {
				dir, _ := filepath.Split(queue[0])
				queue = append(queue, r.gitPath(dir, e.Value))
			}
		}
	}
	return nil
}

// gitPath resolves a path from git's config.
func (r *resolver) gitPath(dir, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return inside(r.homeName, rest)
	}
	return absolute(dir, value)
}
