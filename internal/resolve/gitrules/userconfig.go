package gitrules

import (
	"cmp"
	"path/filepath"
	"slices"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
)

// AddUserConfig gives the command copies of the user's and the system's git config, without their credentials.
func (r *Rules) AddUserConfig() error {
	for _, e := range r.Builtin.Git.Config {
		path, err := r.Expand(e.Value, config.FileSyntax)
		if err != nil || !filepath.IsAbs(path) {
			continue
		}
		files, err := r.readConfig(path)
		if err != nil {
			return err
		}
		for _, file := range files {
			isIncluded := file.Path != r.Resolve(path).Path
			r.addUserConfigFile(file, isIncluded, policy.BuiltinOrigin(e))
		}
	}
	return nil
}

func (r *Rules) addUserConfigFile(file configFile, isIncluded bool, origin policy.Origin) {
	if file.IsMissing() && isIncluded {
		r.Protect(file.Location, candidate.RankBuiltin, origin)
	}
	if file.Err != nil {
		return
	}
	r.Candidates.KeepLinksInPlace(file.Location)
	r.userSettings = append(r.userSettings, file.entries...)
	if r.Workspace != "" {
		commonDir := cmp.Or(r.repositories[r.Workspace].commonDir, hostfs.Join(r.Workspace, gitrepo.DotGit))
		r.protectHooksPath(r.Workspace, commonDir, file.entries)
	}
	if hostfs.Within(file.Path, r.Workspace) {
		// A copy could be committed in the file's place. A command may also have written it, so it grants nothing.
		r.AddOptional(file.Location, policy.Rule{Access: policy.ReadOnly, Origin: origin}, candidate.IfWritable)
		return
	}

	kept := slices.DeleteFunc(slices.Clone(file.entries), func(e gitrepo.Entry) bool {
		return !r.Builtin.Git.Sections.Contains(e.Section) || isSecret(e)
	})
	filtered := policy.Rule{
		Access:  policy.Replaced,
		Content: gitrepo.FormatConfig(kept),
		Public:  hostfs.Within(file.Path, "/etc") && !slices.ContainsFunc(file.entries, isSecret),
		Origin:  origin,
	}
	r.AddOptional(file.Location, filtered, candidate.IfUnspecifiedOrShown)

	// A command may have created a file that was included before it existed. Such a file grants only its own tree.
	within := "/"
	if isIncluded {
		within = cmp.Or(r.ExposedTree(file.Path), "/")
	}
	r.offerNamedFiles(file.Path, kept, within)
}

func isSecret(e gitrepo.Entry) bool {
	return secret.IsName(e.Name) || secret.IsValue(e.Subsection) || secret.IsValue(e.Value)
}

// offerNamedFiles shows the files that settings such as core.excludesFile name, if they lie in the directory within.
func (r *Rules) offerNamedFiles(configPath string, settings []gitrepo.Entry, within string) {
	for _, e := range settings {
		if !r.Builtin.Git.Paths.Contains(e.Key()) || !gitrepo.IsAbsolute(e.Value, r.HomeName) {
			continue
		}
		named := r.Resolve(gitrepo.ExpandPath(e.Value, "/", r.HomeName)[0])
		if !hostfs.Within(named.Path, within) {
			continue
		}
		r.Offer(named, policy.Origin{Source: r.Short(configPath), Key: e.Key()})
		if e.Key() == "init.templatedir" && !r.IsExposed(named.Path) {
			r.Spec.GitHooks = append(r.Spec.GitHooks, hostfs.Join(named.Path, "hooks"))
		}
	}
}
