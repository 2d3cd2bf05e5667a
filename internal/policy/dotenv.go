package policy

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/gitfile"
	"cordon/internal/hostfile"
)

// claimDotenv hides .env and its variants in dir.
func (r *resolver) claimDotenv(dir string) error {
	entries := r.builtin.entries[keyDotenv]
	patterns := make([]string, len(entries))
	for i, e := range entries {
		patterns[i] = strings.ReplaceAll(e.value, "*", wildcard)
	}
	names, err := r.matchingNames(dir, patterns)
	if err != nil {
		return mistake(Origin{}, "cannot look for .env files in "+r.short(dir)+": "+reason(err), "make the folder readable")
	}
	for _, name := range names {
		at := r.locate(inside(dir, name))
		// A folder by such a name is usually a Python environment.
		if at.is(unix.S_IFDIR) || at.is(unix.S_IFCHR) ||
			slices.ContainsFunc(r.builtin.entries[keyTemplates], func(e entry) bool { return matches(e.value, "*", name) }) {
			continue
		}
		// Content that git's index holds is no secret from the command. A tracked
		// name is not enough: the command can add the mask.
		switch r.indexState(at) {
		case gitfile.Same:
			continue
		case gitfile.Modified:
			r.masked = append(r.masked, at.path)
		case gitfile.Untracked:
		}
		notice := "# hidden by cordon; the user can allow it with --read " + strings.Map(onlyPrintable, name) + "\n"
		which := slices.IndexFunc(patterns, func(pattern string) bool { return matches(pattern, wildcard, name) })
		r.narrow(at, claim{Rule: Rule{Content: notice, Secret: true, Dotenv: len(at.links) == 0 || Within(at.path, r.workspace)}}, entries[max(which, 0)].origin)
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

func (r *resolver) indexState(at location) gitfile.State {
	for _, project := range slices.Backward(r.projects) {
		repo := r.repositories[project]
		if repo.dir == "" || !at.is(unix.S_IFREG) || !Within(at.path, project) {
			continue
		}
		index, err := hostfile.Open(inside(repo.dir, "index"))
		if err != nil {
			break
		}
		defer index.Close()
		if content, err := hostfile.Read(at.path, maxFileSize); err == nil {
			return gitfile.IndexState(index, at.path[len(project)+1:], content)
		}
		break
	}
	return gitfile.Untracked
}

// noteMasked warns of tracked files that git would take for changed to the mask.
func (r *resolver) noteMasked() {
	for _, path := range r.masked {
		if r.spec.Decide(path).Access == Hidden && Within(path, r.spec.Workspace) {
			r.note("%s is hidden, as it differs from git's index; adding or stashing it here would record the mask", r.short(path))
		}
	}
}
