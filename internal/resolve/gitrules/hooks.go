package gitrules

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hooktools"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// This file protects what lies outside a git directory, and is run or obeyed because of something in it.

const hooksPathReason = "git's core.hooksPath"

// AddNested takes the .git entry of a checkout in a project, and protects the files that its repository leads to.
// The hooks and the config themselves need no rule, as the guard protects those of any repository.
func (r *Rules) AddNested(dotGit string) {
	const maxGitFileSize = 4096
	checkout := filepath.Dir(dotGit)
	if _, isProject := r.repositories[checkout]; isProject || !r.Candidates.MayBeWritable(checkout) {
		return
	}
	gitDir := r.Resolve(dotGit)
	if gitDir.Is(unix.S_IFREG) {
		gitDir = r.Resolve(cmp.Or(gitrepo.DotGitTarget(checkout, maxGitFileSize), gitDir.Path))
	}
	// A .git that leads to a hidden repository must not have cordon tell what is in there.
	if !gitDir.Is(unix.S_IFDIR) || !r.Candidates.MayBeShown(gitDir.Path) {
		return
	}
	commonDir := gitrepo.CommonDirOf(gitDir.Path)
	for _, name := range gitrepo.ObeyedNames() {
		if at := r.Resolve(hostfs.Join(commonDir, name)); len(at.Links) > 0 {
			r.hold(withoutLinksIn(commonDir, at), checkout, "a repository's "+name+" is a symlink to it")
		}
	}
	// A config that cannot be read is hidden, and must not keep every command in the project from starting.
	settings, _ := r.protectIncludes(commonDir, checkout)
	if gitDir.Path != commonDir {
		own, _ := r.protectIncludes(gitDir.Path, checkout)
		settings = slices.Concat(settings, own)
	}
	r.protectHooks(checkout, commonDir, slices.Concat(settings, r.userSettings))
}

// withoutLinksIn leaves out the symlinks in a protected directory, which need no pin of their own.
func withoutLinksIn(dir string, at hostfs.Location) hostfs.Location {
	at.Links = slices.DeleteFunc(at.Links, func(link hostfs.Link) bool { return hostfs.Within(link.Path, dir) })
	return at
}

// protectHooks protects all that the hooks of a checkout use. commonDir has the hooks that apply by default.
func (r *Rules) protectHooks(checkout, commonDir string, settings []gitrepo.Entry) {
	r.followed = append(r.followed, followed{checkout: checkout, commonDir: commonDir})
	r.protectUses(checkout, commonDir, hostfs.Join(commonDir, gitrepo.HooksDir))
	r.protectHooksPath(checkout, commonDir, settings)
}

// protectHooksPath protects every directory that core.hooksPath names, and what its hooks use. A relative one starts at
// the checkout.
func (r *Rules) protectHooksPath(checkout, commonDir string, settings []gitrepo.Entry) {
	for _, dir := range gitrepo.HooksPaths(settings, checkout, r.HomeName) {
		r.hold(r.Resolve(dir), checkout, hooksPathReason)
		r.protectUses(checkout, commonDir, dir)

		// A name such as "hooks" is common for other directories, so there only the hooks themselves count.
		origin := policy.Origin{Source: hooksPathReason}
		if !r.protectInNewWorktrees(checkout, hooktools.Use{Path: dir}, origin) {
			for _, hook := range policies.HookTools.Git.Hooks {
				r.protectInNewWorktrees(checkout, hooktools.Use{Path: hostfs.Join(dir, hook.Value)}, origin)
			}
		}
	}
}

func (r *Rules) protectUses(checkout, commonDir, hooksDir string) {
	dir := r.Resolve(hooksDir)
	hooks, isRead := r.hooks[hooksDir]
	if !isRead {
		hooks = hooktools.ReadHooks(hooksDir)
		r.hooks[hooksDir] = hooks
	}
	tools := hooktools.Checkout{Path: checkout, GitDir: commonDir, Home: r.HomeName, Resolver: r.Resolver}
	for _, use := range tools.Uses(hooks) {
		origin := policy.BuiltinOrigin(use.Entry)
		if use.Entry == (policies.Entry{}) {
			origin = policy.Origin{Source: "the hook " + r.Short(use.Path) + " is a symlink to it"}
		}
		if use.IsPattern {
			r.protectName(policy.Rule{Path: use.Path, Origin: origin})
			continue
		}
		at := r.Resolve(use.Path)
		if hostfs.Within(checkout, at.Path) {
			continue
		}
		governs := checkout
		if hostfs.Within(at.Path, commonDir) {
			governs = commonDir
		}
		r.Hold(withoutLinksIn(dir.Path, at), governs, origin)
		r.protectInNewWorktrees(checkout, use, origin)
	}
}

// protectInNewWorktrees protects a path of the workspace's under the same name in every folder, since the hooks run
// in each linked worktree, and a command can make any folder one. It reports false if the name is too common for that.
func (r *Rules) protectInNewWorktrees(checkout string, use hooktools.Use, origin policy.Origin) bool {
	name, isInside := strings.CutPrefix(filepath.Clean(use.Path), checkout+"/")
	if checkout != r.Workspace || !isInside || hostfs.Within(name, gitrepo.DotGit) {
		return true
	}
	if !use.IsConventional && !strings.HasPrefix(name, ".") && !strings.Contains(name, "/") {
		return false
	}
	r.protectName(policy.Rule{Path: name, Origin: origin})
	return true
}

// protectName adds to Spec.ProtectedNames, in which a directory has to come before what is in it.
func (r *Rules) protectName(rule policy.Rule) {
	names := r.Spec.ProtectedNames
	i, isListed := slices.BinarySearchFunc(names, rule, func(a, b policy.Rule) int {
		return hostfs.ComparePaths(a.Path, b.Path)
	})
	if !isListed {
		r.Spec.ProtectedNames = slices.Insert(names, i, rule)
	}
}
