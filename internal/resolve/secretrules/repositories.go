package secretrules

import (
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// maxRepositories bounds the nested repositories, each of which gets two mounts.
const maxRepositories = 2000

// nestedGitDirs returns the git directories that the surveys have found, other than the projects' own.
func (r *Rules) nestedGitDirs() (dirs []string) {
	for _, dotGit := range r.nested {
		if dotGit.Type == fs.ModeDir && !slices.Contains(r.Spec.GitDirs, dotGit.Path) {
			dirs = append(dirs, dotGit.Path)
		}
	}
	return dirs
}

// MaskGitConfigs masks the credentials in the config files of the projects' repositories, and of the nested ones.
// included lists the other files that the projects' configs include.
func (r *Rules) MaskGitConfigs(included []string) error {
	nested := r.nestedGitDirs()
	if len(nested) > maxRepositories {
		return r.TooLarge(r.Base(), maxRepositories, "repositories", r.fullestDir(nested))
	}
	// A nested repository's submodules and worktrees have git directories too.
	gitDirs := slices.Concat(r.Spec.GitDirs, nested)
	for _, c := range r.checkouts {
		gitDirs = append(gitDirs, c.gitDir, c.commonDir)
	}
	for _, gitDir := range nested {
		for _, module := range r.FindIn(gitDir, "modules/*") {
			gitDirs = append(gitDirs, module.Path)
		}
	}
	slices.Sort(gitDirs)
	for _, gitDir := range slices.Compact(gitDirs) {
		r.maskGitConfig(gitDir+"/config", true)
		r.maskGitConfig(gitDir+"/config.worktree", true)
	}
	for _, path := range included {
		r.maskGitConfig(path, false)
	}
	return nil
}

// maskGitConfig takes isInGitDir for a file in which the guard makes harmless changes for the command.
func (r *Rules) maskGitConfig(path string, isInGitDir bool) {
	at := r.Resolve(path)
	if !at.Is(unix.S_IFREG) || !r.Candidates.MayBeShown(at.Path) {
		return
	}
	origin := policy.Origin{Source: "a credential in a repository's config"}
	rule := policy.Rule{Access: policy.Hidden, Secret: true, Found: true, Origin: origin}
	file, err := hostfs.ReadExactly(at.Path, config.MaxFileSize)
	if err == nil && file.IsWhole {
		masked, keys := gitrepo.MaskConfig(file.Text)
		if len(keys) == 0 {
			return
		}
		r.noteSecretFile(at.Path, policy.SecretFile{Format: policy.GitConfigFormat})
		rule.Access, rule.Content = policy.Replaced, masked
		rule.GitConfig = isInGitDir && at.Path == path
		if rule.GitConfig {
			rule.Holds, rule.Governs = true, filepath.Dir(path)
		}
		// git reads its config all the time, so a read says nothing about a failure.
		rule.Masking = &policy.Masking{Format: policy.GitConfigFormat, Keys: keys, Source: file.Version}
	}
	// A command can make a symlink named config, and must not have its target hidden for being large.
	if rule.Masking != nil || (at.Path == path && !hostfs.IsMissing(err)) {
		r.cover(at, rule)
	}
}

// ListNestedGitFiles sets Spec.NestedGitFiles. It needs the merged rules.
func (r *Rules) ListNestedGitFiles() {
	// The guard has to make git's harmless changes there, and to remove such a repository for the command.
	if r.Spec.Review || r.Spec.Watch < policy.WatchFull {
		return
	}
	for _, gitDir := range r.nestedGitDirs() {
		for _, path := range []string{gitDir + "/config", gitDir + "/" + gitrepo.HooksDir} {
			// A rule of its own either protects the path, or says that the user wants it to be written.
			rule := r.Spec.Decide(path)
			isOpen := rule.Access == policy.Writable && rule.Path != path
			if file := r.Lstat(path); isOpen && (file.Is(unix.S_IFREG) || file.Is(unix.S_IFDIR)) {
				r.Spec.NestedGitFiles = append(r.Spec.NestedGitFiles, path)
			}
		}
	}
}
