package secretrules

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/draft"
)

// git records what it sees. So it has to overlook each path at which the command does not see the host's file:
//   - An untracked one is added to the command's copy of .git/info/exclude.
//   - A tracked one is listed in Spec.Checkouts, and the guard marks it as skip-worktree in a copy of the index.
//   - A tracked file in a hidden directory is also listed in Spec.HiddenTracked, so that it never looks deleted.

// AddCheckouts needs the merged rules. It reports whether it has added candidates, which must then be merged too.
func (r *Rules) AddCheckouts() (hasAdded bool) {
	spec := &r.Spec
	var covered []string
	for _, rule := range spec.Rules {
		isCovered := rule.Access == policy.Hidden || rule.Access == policy.Replaced
		if isCovered && spec.Decide(filepath.Dir(rule.Path)).Access.ShowsHost() {
			covered = append(covered, rule.Path)
		}
	}

	// Linked worktrees share one file of excludes.
	excludes := map[string]string{}
	for _, c := range r.checkouts {
		names, copies := c.relativeNames(covered), c.relativeNames(r.leftCopies)
		if len(names) == 0 || !spec.Decide(c.gitDir).Access.ShowsHost() {
			continue
		}
		r.lookUp(c, names)
		r.listCheckout(c, names)
		excludes[c.commonDir] += r.excludeLines(c, slices.Concat(names, copies))
	}
	for _, commonDir := range slices.Sorted(maps.Keys(excludes)) {
		if lines := excludes[commonDir]; lines != "" {
			hasAdded = r.addExcludes(commonDir, lines) || hasAdded
		}
	}
	return hasAdded
}

func (r *Rules) listCheckout(c *checkout, covered []string) {
	// Each takes a step at the start. For the rest, the guard's copy of the index has to do.
	const maxHiddenTracked = 5000
	spec := &r.Spec
	listed := policy.Checkout{Path: c.path, GitDir: c.gitDir, Covered: covered, Index: c.index}
	for _, name := range covered {
		for _, entry := range c.entries[name] {
			listed.TracksCovered = true
			file := c.path + "/" + entry.Name
			if len(spec.HiddenTracked) < maxHiddenTracked && r.needsClosedFile(file) {
				spec.HiddenTracked = append(spec.HiddenTracked, file)
			}
		}
	}
	spec.Checkouts = append(spec.Checkouts, listed)
}

// needsClosedFile reports whether a tracked file would look deleted, as it is in a hidden directory. A command can put
// any name into the index, so the host must have that very file.
func (r *Rules) needsClosedFile(path string) bool {
	rule := r.Spec.Decide(path)
	if rule.Access != policy.Hidden || !rule.IsDir || rule.Closed || r.Spec.LeadsSomewhere(path) {
		return false
	}
	file := r.Lstat(path)
	isFile := file.Err == nil && !file.Is(unix.S_IFDIR)
	dir := filepath.Dir(path)
	return isFile && filepath.Clean(path) == path && r.Resolve(dir).Path == dir && !draft.IsTooLongToMount(path)
}

// excludeLines returns a line for each covered file or directory that git would otherwise list as untracked.
func (r *Rules) excludeLines(c *checkout, covered []string) (lines string) {
	for _, name := range covered {
		if len(c.entries[name]) > 0 || r.ignores.isPlainlyIgnored(c.path, c.path+"/"+name) {
			continue
		}
		if line, ok := gitrepo.ExcludeLine(name); ok {
			lines += line + "\n"
		}
	}
	return lines
}

// addExcludes shows the command a repository's file of excludes with more lines. If there is no such file to mount
// them on, the guard still refuses to let git store a masked copy.
func (r *Rules) addExcludes(commonDir, lines string) (isAdded bool) {
	file := commonDir + "/info/exclude"
	own, err := hostfs.ReadExactly(file, config.MaxFileSize)
	if err != nil || !own.IsWhole || strings.Contains(own.Text, "\x00") {
		return false
	}
	rule := policy.Rule{
		Access:       policy.Replaced,
		Content:      own.Text + "\n# cordon adds these, so that git does not record what stands in for them.\n" + lines,
		HostRewrites: true,
		Optional:     true,
		Origin:       policy.Origin{Source: "git must not record a hidden file"},
	}
	r.Candidates.Add(r.Resolve(file), candidate.Candidate{Rule: rule, Applies: candidate.IfShown})
	return true
}
