package loader

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// finishProtections completes what [policy.Spec.Protection] needs, and clears [policy.Rule.Holds] wherever a change has
// to be refused. Held changes are stored with the repository, so only its own files can have them.
func (r *resolver) finishProtections() {
	spec := &r.Spec
	spec.Projects = r.Projects
	for _, pruned := range r.Pruned {
		spec.Pruned = append(spec.Pruned, strings.ReplaceAll(pruned, config.Wildcard, "*"))
	}
	// Changes to files reach the supervisor only at the full watch.
	canHold := r.System == policy.Linux && spec.Watch >= policy.WatchFull
	spec.HoldsChanges = canHold && spec.TakesGrants && !spec.Review && spec.Workspace != ""

	for _, rules := range [][]policy.Rule{spec.Rules, spec.Absent, spec.ProtectedLinks} {
		for i := range rules {
			rule := &rules[i]
			rule.Holds = rule.Holds && spec.HoldsChanges && r.belongsToProject(rule.Path)
			if rule.Masking != nil && spec.Decide(filepath.Dir(rule.Path)).Access != policy.Writable {
				rule.Holds, rule.Governs = false, "" // The policy protects the whole git directory.
			}
			if rule.Governs != "" && (!hostfs.Within(rule.Path, rule.Governs) || r.git.ContainsProject(rule.Governs)) {
				rule.Governs = ""
			}
		}
	}
}

func (r *resolver) belongsToProject(path string) bool {
	isInGitDir := slices.ContainsFunc(r.Spec.GitDirs, func(dir string) bool { return hostfs.Within(path, dir) })
	return isInGitDir || r.LiesInProject(path)
}
