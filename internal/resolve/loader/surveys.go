package loader

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/survey"
)

// This file chooses the directories that are surveyed, and hands what is found there to the rules that want it.

// addSurveyed adds the rules for all that has to be searched for.
func (r *resolver) addSurveyed(layers []*config.Layer) error {
	if r.request.SkipsSurveys {
		return nil
	}
	if err := r.setPruned(layers); err != nil {
		return err
	}
	if err := r.surveyProjects(); err != nil {
		return err
	}
	for _, dir := range r.shownByPath {
		if err := r.surveyForSecrets(r.Survey, dir); err != nil {
			return err
		}
	}
	// A toolchain has thousands of directories, and people keep their own files only at its top.
	for _, dir := range r.shownAsToolchain {
		if err := r.surveyForSecrets(r.SurveyTop, dir); err != nil {
			return err
		}
	}

	var passed []string
	for _, l := range layers {
		for _, e := range l.Entries(config.KeyPass) {
			passed = append(passed, e.Value)
		}
	}
	if err := r.secrets.AddFiles(passed); err != nil {
		return err
	}
	return r.secrets.MaskGitConfigs(r.git.Included)
}

// setPruned applies fs.prune.
func (r *resolver) setPruned(layers []*config.Layer) error {
	for _, l := range layers {
		for _, e := range l.Entries(config.KeyPrune) {
			path, _, err := r.expandAtAnyDepth(l, e)
			if err != nil {
				return err
			}
			r.Pruned = append(r.Pruned, filepath.Clean(hostfs.Absolute(l.Dir, path)))
		}
	}
	return nil
}

// surveyProjects surveys the workspace, and whatever else of the projects around it the command may see.
func (r *resolver) surveyProjects() error {
	names := slices.Concat(
		mask.NamePatterns(), []string{gitrepo.DotGit}, r.deepNames(), r.settingsNames())
	for _, root := range r.Projects {
		if r.isSurveyed(root) || !r.Candidates.MayBeShown(root) {
			continue
		}
		found, err := r.surveyProjectPart(root, names)
		if err != nil {
			return err
		}
		if slices.Contains(found.Unlistable, root) {
			return policy.Mistake(policy.Origin{}, "cannot look for secrets in "+r.Short(root), "make the folder readable")
		}
	}

	// The secrets where the command or its agent starts count even in a directory that is left out.
	starts := []string{r.Dir}
	if agent := r.request.Agent; agent != nil && agent.Start != r.Dir {
		starts = append(starts, agent.Start)
	}
	for _, dir := range starts {
		if !r.isSurveyed(dir) && r.Candidates.MayBeShown(dir) && r.Resolve(dir).Is(unix.S_IFDIR) {
			if err := r.surveyForSecrets(r.SurveyTop, dir); err != nil {
				return err
			}
		}
	}

	for _, root := range r.deepRoots() {
		if r.isSurveyed(root) {
			continue
		}
		r.surveyed = append(r.surveyed, root)
		found, err := r.Survey(root, r.deepNames())
		if err != nil {
			return err
		}
		r.applyDeepPatterns(found)
		r.hideUnsearched(found)
	}
	return nil
}

func (r *resolver) isSurveyed(dir string) bool {
	return slices.ContainsFunc(r.surveyed, func(root string) bool { return r.SurveyReaches(root, dir) })
}

// surveyProjectPart surveys a directory for all that matters in a project.
func (r *resolver) surveyProjectPart(root string, names []string) (*survey.Result, error) {
	const maxRoots = 500
	if len(r.surveyed) == maxRoots {
		return nil, r.TooLarge(r.Base(), maxRoots, "symlinks into folders of dependencies", r.Base())
	}
	r.surveyed = append(r.surveyed, root)
	found, err := r.Survey(root, names)
	if err != nil {
		return nil, err
	}
	r.hideUnsearched(found)
	r.applyDeepPatterns(found)
	r.secrets.Take(found)
	for _, entry := range found.Entries {
		r.protectNestedSettings(entry.Path)
		if filepath.Base(entry.Path) == gitrepo.DotGit {
			r.git.AddNested(entry.Path)
		}
		if entry.Type == fs.ModeSymlink {
			if err := r.surveyBehindLink(entry.Path, names); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// A surveyFunc is [draft.Draft.Survey] or [draft.Draft.SurveyTop].
type surveyFunc func(root string, names []string) (*survey.Result, error)

// surveyForSecrets is for a directory in which nothing but secret files matters.
func (r *resolver) surveyForSecrets(run surveyFunc, dir string) error {
	found, err := run(dir, mask.NamePatterns())
	if err != nil {
		return err
	}
	r.hideUnsearched(found)
	r.secrets.Take(found)
	return nil
}

// settingsNames returns the first names of the paths in fs.protect, such as .claude.
func (r *resolver) settingsNames() []string {
	var names []string
	for _, e := range r.Builtin.FS.Protect {
		if first, _, _ := strings.Cut(e.Value, "/"); !slices.Contains(names, first) {
			names = append(names, first)
		}
	}
	return names
}

// protectNestedSettings takes an entry such as apps/web/.claude, and protects what would be protected of it in a
// project's root. [policy.Spec.Protection] knows these paths by name, but only a rule gives them a mount.
func (r *resolver) protectNestedSettings(path string) {
	dir, name := filepath.Split(path)
	if slices.Contains(r.Projects, filepath.Clean(dir)) {
		return
	}
	for _, e := range r.Builtin.FS.Protect {
		if first, _, _ := strings.Cut(e.Value, "/"); first == name {
			r.ProtectBuiltin(r.Resolve(dir+e.Value), filepath.Clean(dir), e)
		}
	}
}
