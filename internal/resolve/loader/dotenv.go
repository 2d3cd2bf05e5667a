package loader

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// claimDotenv hides .env and its variants in dir.
func (r *resolver) claimDotenv(dir string) error {
	entries := r.builtin.FS.Dotenv
	patterns := make([]string, len(entries))
	for i, e := range entries {
		patterns[i] = strings.ReplaceAll(e.Value, "*", config.Wildcard)
	}
	names, err := r.matchingNames(dir, patterns)
	if err != nil {
		return policy.Mistake(policy.Origin{}, "cannot look for .env files in "+r.Short(dir)+": "+hostfs.Cause(err), "make the folder readable")
	}
	for _, name := range names {
		at := r.Resolve(hostfs.Join(dir, name))
		// A folder by such a name is usually a Python environment.
		if at.Is(unix.S_IFDIR) || at.Is(unix.S_IFCHR) ||
			r.builtin.FS.DotenvTemplates.Matches(name) {
			continue
		}
		// Content that git's index holds is no secret from the command. A tracked
		// name is not enough: the command can add the mask.
		switch r.indexState(at) {
		case gitrepo.Same:
			continue
		case gitrepo.Modified:
			r.masked = append(r.masked, at.Path)
		case gitrepo.Untracked:
		}
		notice := "# hidden by cordon; the user can allow it with --read " + strings.Map(onlyPrintable, name) + "\n"
		which := slices.IndexFunc(patterns, func(pattern string) bool { return glob.Match(pattern, config.Wildcard, name) })
		r.narrow(at, claim{Rule: policy.Rule{Content: notice, Secret: true, Dotenv: len(at.Links) == 0 || hostfs.Within(at.Path, r.workspace)}}, policy.BuiltinOrigin(entries[max(which, 0)]))
	}
	return nil
}

// onlyPrintable keeps a file's name from ending the comment that quotes it.
func onlyPrintable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

func (r *resolver) indexState(at hostfs.Location) gitrepo.State {
	for _, project := range slices.Backward(r.projects) {
		repo := r.repositories[project]
		if repo.dir == "" || !at.Is(unix.S_IFREG) || !hostfs.Within(at.Path, project) {
			continue
		}
		index, err := hostfs.Open(hostfs.Join(repo.dir, "index"))
		if err != nil {
			break
		}
		defer index.Close()
		if content, err := hostfs.Read(at.Path, config.MaxFileSize); err == nil {
			return gitrepo.IndexState(index, at.Path[len(project)+1:], content)
		}
		break
	}
	return gitrepo.Untracked
}

// noteMasked warns of tracked files that git would take for changed to the mask.
func (r *resolver) noteMasked() {
	for _, path := range r.masked {
		if r.spec.Decide(path).Access == policy.Hidden && hostfs.Within(path, r.spec.Workspace) {
			r.note("%s is hidden, as it differs from git's index; adding or stashing it here would record the mask", r.Short(path))
		}
	}
}
