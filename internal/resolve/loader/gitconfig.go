package loader

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
)

// claimGitConfig shows the user's git settings without their credentials.
func (r *resolver) claimGitConfig() error {
	for _, e := range r.builtin.Git.Config {
		path, err := r.Expand(e.Value, config.FileSyntax)
		if err != nil || !filepath.IsAbs(path) {
			continue
		}
		err = r.walkGitConfig(path, func(at hostfs.Location, entries []gitrepo.Entry) {
			r.claimGitConfigFile(at, entries, at.Path != r.Resolve(path).Path, policy.BuiltinOrigin(e))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) claimGitConfigFile(at hostfs.Location, entries []gitrepo.Entry, included bool, origin policy.Origin) {
	if at.IsMissing() && included {
		r.narrow(at, claim{effect: protects}, origin)
	}
	if at.Err != nil {
		return
	}
	r.pinLinks(at)
	if r.workspace != "" {
		r.protectHooksPath(r.workspace, entries)
	}
	if hostfs.Within(at.Path, r.workspace) {
		// A copy could be committed in its place. And a command may have
		// written it, so it grants nothing.
		r.add(at, claim{Rule: policy.Rule{Access: policy.ReadOnly}, effect: protects, optional: true}, origin)
		return
	}
	isSecret := func(e gitrepo.Entry) bool {
		return secret.IsName(e.Name) || secret.IsValue(e.Subsection) || secret.IsValue(e.Value)
	}
	kept := slices.DeleteFunc(slices.Clone(entries), func(e gitrepo.Entry) bool { return !r.builtin.Git.Sections.Contains(e.Section) || isSecret(e) })
	public := hostfs.Within(at.Path, "/etc") && !slices.ContainsFunc(entries, isSecret)
	r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: gitrepo.FormatConfig(kept), Public: public}, effect: replaces, optional: true}, origin)
	// A command may have made a file that was included before it existed.
	reach := "/"
	if tree := r.exposedTree(at.Path); included && tree != "" {
		reach = tree
	}
	for _, e := range kept {
		if !r.builtin.Git.Paths.Contains(e.Key()) || !r.isAnchored(e.Value) {
			continue
		}
		if named := r.Resolve(r.gitPaths("/", e.Value)[0]); hostfs.Within(named.Path, reach) {
			r.offer(named, policy.Origin{Source: r.Short(at.Path), Key: e.Key()})
			if e.Key() == "init.templatedir" && r.exposedTree(named.Path) == "" {
				r.spec.GitHooks = append(r.spec.GitHooks, hostfs.Join(named.Path, "hooks"))
			}
		}
	}
}
