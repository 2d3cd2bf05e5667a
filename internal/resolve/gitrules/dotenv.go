package gitrules

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/listing"
	"cordon/policies"
)

// HideDotenv hides .env and its variants in dir. The repository of dir must have been added before.
func (r *Rules) HideDotenv(dir string) error {
	entries := r.Builtin.FS.Dotenv
	patterns := make([]string, len(entries))
	for i, e := range entries {
		patterns[i] = strings.ReplaceAll(e.Value, "*", listing.Wildcard)
	}
	names, err := r.Listings.Matching(dir, patterns)
	if err != nil {
		return policy.Mistake(policy.Origin{}, "cannot look for .env files in "+r.Short(dir)+": "+hostfs.Cause(err),
			"make the folder readable")
	}
	for _, name := range names {
		if r.Builtin.FS.DotenvTemplates.Matches(name) {
			continue
		}
		matched := slices.IndexFunc(entries, func(e policies.Entry) bool { return glob.Match(e.Value, "*", name) })
		r.hideDotenvFile(dir, name, policy.BuiltinOrigin(entries[max(matched, 0)]))
	}
	return nil
}

func (r *Rules) hideDotenvFile(dir, name string, origin policy.Origin) {
	at := r.Resolve(hostfs.Join(dir, name))
	// A directory by such a name is usually a Python environment, and a device is usually /dev/null.
	if at.Is(unix.S_IFDIR) || at.Is(unix.S_IFCHR) {
		return
	}
	// The command can read what git's index holds anyway. That the name is tracked is not enough, because a command
	// can run git add on the mask.
	state := r.IndexState(at)
	if state == gitindex.Same {
		return
	}
	if state == gitindex.Modified {
		r.modifiedDotenv = append(r.modifiedDotenv, at.Path)
	}
	r.Candidates.Hide(at, candidate.Candidate{Rule: policy.Rule{
		Content: "# hidden by cordon; the user can allow it with --read " + strings.Map(onlyPrintable, name) + "\n",
		Secret:  true,
		Dotenv:  len(at.Links) == 0 || hostfs.Within(at.Path, r.Workspace),
		Origin:  origin,
	}})
}

// onlyPrintable keeps a file's name from ending the comment that quotes it.
func onlyPrintable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

// IndexState compares a file with the index of the innermost repository around it that has been added.
func (r *Rules) IndexState(at hostfs.Location) gitindex.State {
	if !at.Is(unix.S_IFREG) {
		return gitindex.Untracked
	}
	for _, project := range slices.Backward(r.Projects) {
		gitDir := r.repositories[project].gitDir
		if gitDir != "" && hostfs.Within(at.Path, project) {
			return compareWithIndex(gitDir, project, at.Path)
		}
	}
	return gitindex.Untracked
}

// compareWithIndex takes a file for untracked if anything cannot be read, so that it stays hidden.
func compareWithIndex(gitDir, project, path string) gitindex.State {
	content, err := hostfs.Read(path, config.MaxFileSize)
	if err != nil {
		return gitindex.Untracked
	}
	return gitindex.Compare(gitDir, strings.TrimPrefix(path, project+"/"), content)
}

// noteModifiedDotenv warns of tracked files whose content, to git in the sandbox, seems to have become the mask.
func (r *Rules) noteModifiedDotenv() {
	for _, path := range r.modifiedDotenv {
		if r.Spec.Decide(path).Access == policy.Hidden && hostfs.Within(path, r.Spec.Workspace) {
			r.Note("%s is hidden, as it differs from git's index; adding or stashing it here would record the mask",
				r.Short(path))
		}
	}
}
