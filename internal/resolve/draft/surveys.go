package draft

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/survey"
)

// Survey finds the entries beneath a real directory whose names match one of names, which are patterns of path.Match.
// It leaves out the directories that the built-in files and [Draft.Pruned] name.
func (d *Draft) Survey(root string, names []string) (*survey.Result, error) {
	return d.runSurvey(root, names, d.prunedBeneath(root))
}

// SurveyTop is [Draft.Survey] for the entries directly in root.
func (d *Draft) SurveyTop(root string, names []string) (*survey.Result, error) {
	return d.runSurvey(root, names, []string{"*"})
}

func (d *Draft) runSurvey(root string, names, skipPaths []string) (*survey.Result, error) {
	result, err := survey.Run(survey.Request{
		Root:      root,
		Names:     names,
		Skip:      d.Builtin.Survey.Skip.Values(),
		Shallow:   d.Builtin.Survey.Shallow.Values(),
		SkipPaths: skipPaths,
		Outside:   []string{filepath.Base(d.StateDir), filepath.Base(d.Spec.StateDir)},
		CacheDir:  hostfs.Join(d.CacheDir, "surveys"),
	})
	if tooLarge, ok := errors.AsType[*survey.TooLargeError](err); ok {
		return nil, d.TooLarge(root, tooLarge.Limit, tooLarge.What, tooLarge.Largest)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for secrets in %s: %w", d.Short(root), err)
	}
	// What is too deep for a mount is no better off than what was too deep to be listed.
	isTooDeep := func(path string) bool {
		if IsTooLongToMount(path) {
			result.TooDeep = append(result.TooDeep, path)
		}
		return IsTooLongToMount(path)
	}
	result.Entries = slices.DeleteFunc(result.Entries, func(e survey.Entry) bool { return isTooDeep(e.Path) })
	result.Unlistable = slices.DeleteFunc(result.Unlistable, isTooDeep)
	if result.IsWorthCaching() {
		d.surveys = append(d.surveys, result)
	}
	return result, nil
}

// IsTooLongToMount reports whether a path leaves too little room for a prefix and for the names that rules add to it.
func IsTooLongToMount(path string) bool { return len(path) > unix.PathMax-64 }

// TooLarge returns the error for a tree that has more than limit of what. largest is the directory to prune.
func (d *Draft) TooLarge(root string, limit int, what, largest string) error {
	cause := fmt.Sprintf("%s has more than %d %s, which is too many to look for secrets at each start",
		d.Short(root), limit, what)
	example, isInWorkspace := strings.CutPrefix(largest, d.Workspace+"/")
	if !isInWorkspace || d.Workspace == "" {
		example = d.Short(largest)
	}
	if largest == root {
		return policy.Mistake(policy.Origin{}, cause, "remove them, or move them into a folder that fs.prune names")
	}
	return policy.Mistake(policy.Origin{}, cause,
		"name folders that hold no secrets in fs.prune, in a trusted policy: prune = ["+config.QuoteTOML(example)+"]")
}

// prunedBeneath returns [Draft.Pruned] as patterns that are relative to root.
func (d *Draft) prunedBeneath(root string) (patterns []string) {
	for _, pruned := range d.Pruned {
		if relative, isBeneath := strings.CutPrefix(pruned, hostfs.Join(root, "")); isBeneath {
			patterns = append(patterns, strings.ReplaceAll(relative, config.Wildcard, "*"))
		}
	}
	return patterns
}

// SurveyReaches reports whether a survey of root lists the directory dir, and goes on beneath it.
func (d *Draft) SurveyReaches(root, dir string) bool {
	if root == "" || !hostfs.Within(dir, root) {
		return false
	}
	pruned := d.prunedBeneath(root)
	for _, above := range hostfs.Upward(dir) {
		relative, isBeneath := strings.CutPrefix(above, hostfs.Join(root, ""))
		if !isBeneath {
			break
		}
		name := relative[strings.LastIndexByte(relative, '/')+1:]
		isPruned := slices.ContainsFunc(pruned, func(pattern string) bool { return glob.MatchPath(pattern, relative) })
		if isPruned || d.Builtin.Survey.Skip.Matches(name) || d.Builtin.Survey.Shallow.Matches(name) {
			return false
		}
	}
	return true
}

// HasSurveysToSave reports whether [Draft.SaveSurveys] needs cordon's cache directory.
func (d *Draft) HasSurveysToSave() bool { return len(d.surveys) > 0 }

// SaveSurveys caches what the surveys have found. It ignores errors, since without the cache a run is only slower.
func (d *Draft) SaveSurveys() {
	for _, result := range d.surveys {
		_ = result.Save()
	}
}
