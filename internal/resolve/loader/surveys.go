package loader

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/written"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/survey"
)

// This file chooses the directories that are surveyed, and hands what is found there to the rules that want it.

// addSurveyed adds the rules for all that has to be searched for.
func (r *resolver) addSurveyed(layers []*config.Layer) error {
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
	names := slices.Concat(mask.NamePatterns(), []string{gitrepo.DotGit}, r.deepNames())
	for _, e := range r.Builtin.Survey.Settings {
		names = append(names, e.Value)
	}
	var roots []string
	isReached := func(dir string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return r.SurveyReaches(root, dir) })
	}

	for _, root := range r.Projects {
		if isReached(root) || !r.Candidates.MayBeShown(root) {
			continue
		}
		roots = append(roots, root)
		found, err := r.Survey(root, names)
		if err == nil {
			err = r.takeProjectSurvey(root, found)
		}
		if err != nil {
			return err
		}
	}

	// The secrets where the command or its agent starts count even in a directory that is left out.
	starts := []string{r.Dir}
	if agent := r.request.Agent; agent != nil && agent.Start != r.Dir {
		starts = append(starts, agent.Start)
	}
	for _, dir := range starts {
		if !isReached(dir) && r.Candidates.MayBeShown(dir) && r.Resolve(dir).Is(unix.S_IFDIR) {
			if err := r.surveyForSecrets(r.SurveyTop, dir); err != nil {
				return err
			}
		}
	}

	for _, root := range r.deepRoots() {
		if isReached(root) {
			continue
		}
		roots = append(roots, root)
		found, err := r.Survey(root, r.deepNames())
		if err != nil {
			return err
		}
		r.applyDeepPatterns(found)
		r.hideUnlistable(found)
	}
	return nil
}

func (r *resolver) takeProjectSurvey(root string, found *survey.Result) error {
	if slices.Contains(found.Unlistable, root) {
		return policy.Mistake(policy.Origin{}, "cannot look for secrets in "+r.Short(root), "make the folder readable")
	}
	r.hideUnlistable(found)
	r.applyDeepPatterns(found)
	r.secrets.Take(found)
	for _, entry := range found.Entries {
		if r.Builtin.Survey.Settings.Contains(filepath.Base(entry.Path)) {
			r.protectNestedSettings(entry.Path)
		}
	}
	return nil
}

// A surveyFunc is [draft.Draft.Survey] or [draft.Draft.SurveyTop].
type surveyFunc func(root string, names []string) (*survey.Result, error)

// surveyForSecrets is for a directory in which nothing but secret files matters.
func (r *resolver) surveyForSecrets(run surveyFunc, dir string) error {
	found, err := run(dir, mask.NamePatterns())
	if err != nil {
		return err
	}
	r.hideUnlistable(found)
	r.secrets.Take(found)
	return nil
}

// hideUnlistable hides the directories in which a survey could not look, unless the command could not get into them
// either. Otherwise a command could close a directory with chmod in one run, and open it in the next.
func (r *resolver) hideUnlistable(found *survey.Result) {
	for _, dir := range found.Unlistable {
		var stat unix.Stat_t
		isAnotherUsers := unix.Lstat(dir, &stat) == nil && int(stat.Uid) != os.Geteuid()
		if isAnotherUsers && unix.Access(dir, unix.X_OK) != nil {
			continue
		}
		rule := policy.Rule{Found: true, Origin: policy.Origin{Source: "a folder that cannot be searched for secrets"}}
		r.Candidates.HideIfShown(r.Resolve(dir), candidate.Candidate{Rule: rule})
	}
}

// protectNestedSettings takes an entry such as apps/web/.claude, and protects what would be protected of it in a
// project's root. It leaves alone one that a command has made, so that commands can remove their own clones.
func (r *resolver) protectNestedSettings(path string) {
	dir, name := filepath.Split(path)
	if slices.Contains(r.Projects, filepath.Clean(dir)) || written.Find(r.Spec.StateDir, path).IsMade {
		return
	}
	for _, e := range r.Builtin.FS.Protect {
		if first, _, _ := strings.Cut(e.Value, "/"); first == name {
			r.ProtectBuiltin(r.Resolve(dir+e.Value), e)
		}
	}
}
