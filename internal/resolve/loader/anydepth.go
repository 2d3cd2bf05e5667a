package loader

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/survey"
)

// In fs.hide and fs.protect, ** stands for any number of directories. All such patterns are gathered first, so that one
// survey of the workspace serves them all.

// A deepPattern is a path with ** in it, split into three parts.
type deepPattern struct {
	// base is the real directory before the first wildcard.
	base string
	// head leads from base to a name that the survey can look for. It is a pattern of [glob.MatchPath].
	head string
	// tail is what follows that name, if anything. It has no **.
	tail string
	// apply hides or protects a match.
	apply func(hostfs.Location)
}

// addDeepPattern takes an absolute, expanded path in which ** stands between two slashes.
func (r *resolver) addDeepPattern(path string, apply func(hostfs.Location)) {
	names := strings.Split(strings.TrimSuffix(path, "/"), "/")
	first := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, config.Wildcard) })
	sought := len(names) - 1
	// The name that is looked for is the first one after the last ** that is more than a wildcard.
	for i := len(names) - 1; names[i] != config.AnyDepth; i-- {
		if names[i] != config.Wildcard {
			sought = i
		}
	}
	base := r.Resolve(hostfs.Join(strings.Join(names[:first], "/"), ""))
	r.Candidates.KeepLinksInPlace(base)
	r.deepPatterns = append(r.deepPatterns, deepPattern{
		base:  base.Path,
		head:  strings.ReplaceAll(strings.Join(names[first:sought+1], "/"), config.Wildcard, "*"),
		tail:  strings.Join(names[sought+1:], "/"),
		apply: apply,
	})
}

// withoutTrailingAnyDepth drops a last /**, since the rule for a directory holds for all that is in it.
func withoutTrailingAnyDepth(path string) string {
	for {
		if strings.TrimSuffix(path, "/") == config.AnyDepth {
			return "."
		}
		shorter, isCut := strings.CutSuffix(strings.TrimSuffix(path, "/"), "/"+config.AnyDepth)
		if !isCut {
			return path
		}
		path = shorter
	}
}

// checkAnyDepth fails for a path in which ** is only a part of a name.
func checkAnyDepth(expanded string, e config.Entry) error {
	for name := range strings.SplitSeq(expanded, "/") {
		if name != config.AnyDepth && strings.Contains(name, config.AnyDepth) {
			return policy.Mistake(e.Origin, fmt.Sprintf("%q: ** stands only for whole folders", e.Value),
				`write it between slashes, as in "**/*.key"`)
		}
	}
	return nil
}

// deepNames returns the names that a survey must look for, as patterns of path.Match.
func (r *resolver) deepNames() (names []string) {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`)
	for _, p := range r.deepPatterns {
		names = append(names, escape.Replace(p.head[strings.LastIndexByte(p.head, '/')+1:]))
	}
	return names
}

// applyDeepPatterns hides or protects what matches among a survey's entries.
func (r *resolver) applyDeepPatterns(found *survey.Result) {
	for _, p := range r.deepPatterns {
		for _, entry := range found.Entries {
			relative, isBeneath := strings.CutPrefix(entry.Path, hostfs.Join(p.base, ""))
			if !isBeneath || !glob.MatchPath(p.head, relative) {
				continue
			}
			for _, at := range r.Find(strings.TrimSuffix(entry.Path+"/"+p.tail, "/")) {
				if !at.IsMissing() {
					p.apply(at)
				}
			}
		}
	}
}

// deepRoots returns the directories in which a pattern can match something that the command sees: its own base, and
// what the layers grant beneath that.
func (r *resolver) deepRoots() (roots []string) {
	for _, p := range r.deepPatterns {
		if r.Candidates.MayBeShown(p.base) && r.Resolve(p.base).Is(unix.S_IFDIR) {
			roots = append(roots, p.base)
		}
		for _, c := range r.Candidates.All {
			isOutright := c.Applies == candidate.Always || c.Applies == candidate.UnlessWritable
			isGrant := c.Rank >= candidate.RankFirstLayer && c.Access.ShowsHost() && isOutright
			if isGrant && c.IsDir && hostfs.Within(c.Path, p.base) {
				roots = append(roots, c.Path)
			}
		}
	}
	slices.SortFunc(roots, hostfs.ComparePaths)
	return roots
}
