package loader

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/draft"
	"cordon/internal/resolve/survey"
)

// A command cannot move a secret file. But it can move a directory that has none yet to where the survey does not look,
// leave a symlink, and wait for the user's .env. Or it can close a directory. This file deals with each such place.

// surveyBehindLink takes a symlink that a survey has reported, and surveys the directory to which it leads if that is
// in a part of the project that is left out.
func (r *resolver) surveyBehindLink(link string, names []string) error {
	// Most symlinks are to ordinary files, and this is the quickest way to tell.
	_, isSecret := mask.Recognize(filepath.Base(link))
	if info, err := os.Stat(link); err != nil || (!info.IsDir() && !isSecret) {
		return nil
	}
	at := r.Resolve(link)
	if hostfs.Within(at.Path, r.Spec.StateDir) {
		return r.refuseSecretsInSession(link, at)
	}
	if !r.LiesInProject(at.Path) || !at.Is(unix.S_IFDIR) || r.isSurveyed(at.Path) || !r.Candidates.MayBeShown(at.Path) {
		return nil
	}
	found, err := r.surveyProjectPart(at.Path, names)
	if err == nil && len(found.Entries)+len(found.Unlistable)+len(found.TooDeep) > 0 {
		r.Candidates.KeepLinksInPlace(at) // Without the symlink, the next run would not look there.
	}
	return err
}

// refuseSecretsInSession is for a symlink into a session's private directories, where no rule can mask a file.
// Tools make such symlinks in a tier without mounts, so only one with settings behind it is a mistake.
func (r *resolver) refuseSecretsInSession(link string, target hostfs.Location) error {
	paths := []string{target.Path}
	if target.Is(unix.S_IFDIR) {
		found, err := r.Survey(target.Path, mask.NamePatterns())
		if err != nil {
			return err
		}
		for _, entry := range found.Entries {
			paths = append(paths, entry.Path)
		}
	}
	for _, path := range paths {
		usersPath := link + path[len(target.Path):]
		kind, isSecret := mask.Recognize(filepath.Base(usersPath))
		if !isSecret || !kind.Format.HasKeys() {
			continue
		}
		file, err := hostfs.ReadExactly(path, mask.MaxSize)
		if err == nil && len(mask.Settings(kind.Format, file.Text)) > 0 {
			cause := r.Short(link) + " is a symlink into a sandbox's own files, where commands can read " +
				r.Short(usersPath)
			return policy.Mistake(policy.Origin{}, cause, "replace the symlink by a copy of what it leads to, or remove it")
		}
	}
	return nil
}

// hideUnsearched hides the directories in which a survey could not look, or in which no mount can cover what it found.
func (r *resolver) hideUnsearched(found *survey.Result) {
	hide := func(dir, why string) {
		rule := policy.Rule{Found: true, Origin: policy.Origin{Source: why}}
		r.Candidates.HideIfShown(r.Resolve(dir), candidate.Candidate{Rule: rule})
	}
	for _, dir := range found.Unlistable {
		if mayBeEntered(dir) {
			hide(dir, "a folder that cannot be searched for secrets")
		}
	}
	const maxSearches = 20
	for i, dir := range mountableAbove(found.TooDeep) {
		if i >= maxSearches || mayHoldSecretFile(dir) {
			hide(dir, "a folder with a secret file whose path is too long to be masked")
		}
	}
}

// mountableAbove returns the nearest directory above each of paths on which a mount can be made.
func mountableAbove(paths []string) (dirs []string) {
	for _, path := range paths {
		for draft.IsTooLongToMount(path) {
			path = filepath.Dir(path)
		}
		dirs = append(dirs, path)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// mayBeEntered reports whether a command can get into a directory, if need be after a chmod.
func mayBeEntered(dir string) bool {
	var stat unix.Stat_t
	isAnotherUsers := unix.Lstat(dir, &stat) == nil && int(stat.Uid) != os.Geteuid()
	return !isAnotherUsers || unix.Access(dir, unix.X_OK) == nil
}

// mayHoldSecretFile searches a directory whose entries have paths too long for the survey. In doubt it reports true.
func mayHoldSecretFile(dir string) bool {
	const maxEntries = 2000
	root, err := os.OpenRoot(dir)
	if err != nil {
		return !hostfs.IsMissing(err)
	}
	defer root.Close()
	entries := 0
	err = fs.WalkDir(root.FS(), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		entries++
		if _, isSecret := mask.Recognize(entry.Name()); isSecret || entries > maxEntries {
			return fs.ErrExist
		}
		return nil
	})
	return err != nil
}
