// Package gitrules adds the rules that depend on git to a draft of a Spec.
//
// git on the host runs hooks and obeys its config, so a command that could write those would escape the sandbox the
// next time that the user runs git. repository.go finds and protects them, and hooks.go the files that they lead to.
// userconfig.go shows the user's own git config without its credentials.
package gitrules

import (
	"slices"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hooktools"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/draft"
)

// Rules holds what has been learnt about the repositories of one draft.
type Rules struct {
	*draft.Draft
	// repositories has an entry for each project that was passed to [Rules.AddRepository].
	repositories map[string]repository
	// otherWorktrees are the other checkouts of those repositories.
	otherWorktrees []policy.Worktree
	// settings has the settings of each git directory that has been read, and userSettings those of the user's config.
	settings     map[string][]gitrepo.Entry
	userSettings []gitrepo.Entry
	// hooks has each directory of hooks that has been read.
	hooks map[string]*hooktools.Hooks
	// followed has each checkout whose hooks are protected.
	followed []followed
	// Included lists the files that the repositories' configs include.
	Included []string
}

// New returns the Rules for a draft.
func New(d *draft.Draft) *Rules {
	return &Rules{
		Draft:        d,
		repositories: map[string]repository{},
		settings:     map[string][]gitrepo.Entry{},
		hooks:        map[string]*hooktools.Hooks{},
	}
}

// Finish completes the Spec's fields and notes about git. Call it once the candidates have been merged.
func (r *Rules) Finish() {
	spec := &r.Spec
	isWritable := func(path string) bool { return spec.Decide(path).Access == policy.Writable }
	spec.GitDirs = slices.DeleteFunc(spec.GitDirs, func(dir string) bool { return !isWritable(dir) })
	// The guard accepts copies of the hooks in GitHooks, so a hook that a command can write would vouch for itself.
	spec.GitHooks = slices.DeleteFunc(spec.GitHooks, func(dir string) bool { return isWritable(r.Resolve(dir).Path) })

	r.followHooks()

	for _, tree := range r.otherWorktrees {
		if !spec.Decide(tree.Path).Access.ShowsHost() {
			spec.HiddenWorktrees = append(spec.HiddenWorktrees, tree)
		}
	}
}

// ContainsProject reports whether a project's root or its git directory lies at or beneath dir.
func (r *Rules) ContainsProject(dir string) bool {
	for project, repo := range r.repositories {
		if hostfs.Within(project, dir) || hostfs.Within(repo.gitDir, dir) || hostfs.Within(repo.commonDir, dir) {
			return true
		}
	}
	return false
}

// hasGuard reports whether the supervisor will check what the command writes to git's directories. macOS cannot.
func (r *Rules) hasGuard() bool { return r.System == policy.Linux }

// protect protects a path for a reason that no built-in file has an entry for.
func (r *Rules) protect(at hostfs.Location, reason string) {
	r.Protect(at, candidate.RankBuiltin, policy.Origin{Source: reason})
}

// hold is [Rules.protect] for a path whose changes can wait for the user's consent.
func (r *Rules) hold(at hostfs.Location, governs, reason string) {
	r.Hold(at, governs, policy.Origin{Source: reason})
}
