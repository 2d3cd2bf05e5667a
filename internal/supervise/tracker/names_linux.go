package tracker

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// An outline is the fixed start and the fixed end of a pattern.
type outline struct{ start, end string }

// An outlineIndex lists each outline under its last byte, or under its first if it has no fixed end.
type outlineIndex struct{ byFirst, byLast [256][]outline }

var outlines = sync.OnceValue(func() *outlineIndex {
	const special = `*?[]\`
	index := new(outlineIndex)
	for _, pattern := range mask.NamePatterns() {
		o := outline{pattern, pattern}
		if first := strings.IndexAny(pattern, special); first >= 0 {
			o = outline{pattern[:first], pattern[strings.LastIndexAny(pattern, special)+1:]}
		}
		list := &index.byFirst[pattern[0]]
		if o.end != "" {
			list = &index.byLast[o.end[len(o.end)-1]]
		}
		*list = append(*list, o)
	}
	return index
})

// formatOf reports whether path has the name of a secret file. It runs for every change to a file, so it rules most
// names out before it matches any pattern.
func formatOf(path string) (format mask.Format, isSecret bool) {
	name, index := filepath.Base(path), outlines()
	fits := func(o outline) bool { return strings.HasPrefix(name, o.start) && strings.HasSuffix(name, o.end) }
	byFirst, byLast := index.byFirst[name[0]], index.byLast[name[len(name)-1]]
	if !slices.ContainsFunc(byFirst, fits) && !slices.ContainsFunc(byLast, fits) {
		return "", false
	}
	kind, isSecret := mask.Recognize(name)
	return kind.Format, isSecret
}

// dirsAbove returns the names of the directories between path and the workspace, or else the grant that it lies in.
func dirsAbove(view *policy.View, path string) []string {
	root := view.Workspace
	if !hostfs.Within(path, root) {
		root = view.Decide(path).Path
	}
	names := strings.Split(strings.TrimPrefix(path, root), "/")
	return names[:len(names)-1]
}

// isAmongDependencies reports whether path lies in a directory such as node_modules or .git.
func isAmongDependencies(view *policy.View, path string) bool {
	return slices.ContainsFunc(dirsAbove(view, path), policies.Base.Survey.Skip.Matches)
}

// isLeftOut reports whether the survey does not look at path.
func isLeftOut(view *policy.View, path string) bool {
	if filepath.Dir(path) == view.Dir {
		return false
	}
	dirs := dirsAbove(view, path)
	isDeepInBuild := len(dirs) > 0 && slices.ContainsFunc(dirs[:len(dirs)-1], policies.Base.Survey.Shallow.Matches)
	return isDeepInBuild || slices.ContainsFunc(dirs, policies.Base.Survey.Skip.Matches)
}

func isWritable(view *policy.View, path string) bool {
	return view.Decide(path).Access == policy.Writable
}
