package secretrules

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/draft"
	"cordon/internal/resolve/survey"
)

const (
	// maxCovered bounds the secret files that get a mount, and with them the time that a start can take.
	maxCovered = 1000
	// maxScanned bounds the bytes of settings that one start scans. Files past it are closed.
	maxScanned = 2 << 20
)

// A reading is a secret file as it was found, at the real path to which its name leads.
type reading struct {
	secretFile
	at hostfs.Location
	hostfs.Snapshot
	// err says why it could not be read.
	err error
}

// AddFiles adds a rule for each secret file that has something to hide. passed holds the patterns of env.pass.
// The credentials must have been added before.
func (r *Rules) AddFiles(passed []string) error {
	r.findCheckouts()
	readings := r.readFiles()
	r.lookUpInIndexes(readings)

	covered, scanned := map[string]policy.Rule{}, 0
	var linked []string
	for _, file := range readings {
		if file.err == nil && file.IsWhole && r.isInIndex(file) {
			r.noteSecretFile(file.at.Path, policy.SecretFile{Format: file.kind.Format, Staged: file.Text})
			continue
		}
		if file.kind.Format.HasKeys() {
			scanned += len(file.Text)
		}
		rule, isNeeded := r.ruleFor(file, passed, scanned <= maxScanned)
		if !isNeeded {
			if mask.HasPlaceholder(file.Text) {
				r.leftCopies = append(r.leftCopies, file.at.Path)
			}
			continue
		}
		covered[file.at.Path] = rule
		rule.Governs = r.removableCheckoutOf(file.at.Path)
		r.cover(file.at, rule)
		if file.HardLinks > 1 && rule.Found {
			linked = append(linked, file.at.Path)
		}
	}
	if len(covered) > maxCovered {
		return r.TooLarge(r.Base(), maxCovered, "secret files", r.fullestDir(slices.Collect(maps.Keys(covered))))
	}
	return r.coverOtherNames(linked, covered)
}

func (r *Rules) noteSecretFile(path string, file policy.SecretFile) {
	if r.Spec.SecretFiles == nil {
		r.Spec.SecretFiles = map[string]policy.SecretFile{}
	}
	r.Spec.SecretFiles[path] = file
}

// removableCheckoutOf returns the linked worktree or the submodule in which a file lies, or "". git removes those with
// all that is in them, and must not be stopped halfway.
func (r *Rules) removableCheckoutOf(path string) string {
	for _, c := range slices.Backward(r.checkouts) { // They are sorted, so the innermost comes first.
		if hostfs.Within(path, c.path) {
			if hostfs.Within(c.gitDir, c.path) {
				return ""
			}
			return c.path
		}
	}
	return ""
}

// readFiles reads the secret files that the command could see.
func (r *Rules) readFiles() (readings []reading) {
	for _, file := range r.files {
		at := r.Resolve(file.path)
		// A device by such a name is usually /dev/null.
		if at.IsMissing() || at.Is(unix.S_IFDIR) || at.Is(unix.S_IFCHR) || errors.Is(at.Err, unix.ELOOP) {
			continue
		}
		if at.Path != file.path && !r.isWorthFollowing(at.Path) {
			continue
		}
		r.realPaths[at.Path] = true
		snapshot, err := hostfs.ReadExactly(at.Path, mask.MaxSize)
		readings = append(readings, reading{secretFile: file, at: at, Snapshot: snapshot, err: err})
	}
	return readings
}

// isWorthFollowing reports whether the target of a symlink that is named like a secret file counts as one. In the user's
// own files it does, since the user may edit it through a symlink that a command has made. Elsewhere it needs such a name
// itself, or a command could have /bin/sh hidden from every later run.
func (r *Rules) isWorthFollowing(target string) bool {
	// The project's git config has a mask of its own kind, and git could not read it with any other.
	isGitConfig := gitrepo.IsConfigName(filepath.Base(target)) && slices.Contains(r.Spec.GitDirs, filepath.Dir(target))
	if isGitConfig || !r.Candidates.MayBeShown(target) {
		return false
	}
	_, isNamedSo := mask.Recognize(filepath.Base(target))
	isGranted := r.Candidates.Any(func(c *candidate.Candidate) bool {
		return c.Rank >= candidate.RankWorkspace && c.Access.ShowsHost() && hostfs.Within(target, c.Path)
	})
	return isNamedSo || isGranted
}

// ruleFor reports false for a file that has nothing to hide.
func (r *Rules) ruleFor(file reading, passed []string, mayScan bool) (rule policy.Rule, isNeeded bool) {
	format := file.kind.Format
	rule = policy.Rule{
		Access: policy.Hidden,
		Secret: true,
		Found:  r.LiesInProject(file.at.Path) || filepath.Dir(file.at.Path) == r.Dir,
		Origin: policy.BuiltinOrigin(file.kind.Entry),
	}
	if file.at.Path != file.path {
		rule.Origin = policy.Origin{Source: "the symlink " + r.Short(file.path) + " leads to it"}
	}
	r.noteSecretFile(file.at.Path, policy.SecretFile{Format: format})
	if file.err != nil || (format.HasKeys() && (!file.IsWhole || !mayScan)) {
		return rule, true
	}
	settings := mask.Settings(format, file.Text)
	if len(settings) == 0 {
		return policy.Rule{}, false
	}

	tokens := r.tokens()
	options := mask.Options{Known: r.knownSettings(file), Revealed: revealedKeys(settings, passed, tokens)}
	r.noteSecretFile(file.at.Path, policy.SecretFile{Format: format, Known: options.Known})
	if !mask.Copy(format, file.Text, options).IsChanged {
		if mask.Copy(format, file.Text, mask.Options{Known: options.Known}).IsChanged {
			r.Spec.Revealed = append(r.Spec.Revealed, file.at.Path)
		}
		return policy.Rule{}, false
	}
	options.Tokens = tokens
	masked := mask.Copy(format, file.Text, options)
	if !masked.IsClosed {
		rule.Access, rule.Content = policy.Replaced, masked.Text
		rule.Masking = &policy.Masking{
			Format: format, Options: options, Keys: masked.Hidden, Source: file.Version,
			IsTracked: r.isTracked(file.at.Path), RecordsReads: r.Spec.Watch >= policy.WatchFull,
		}
	}
	return rule, true
}

// tokens returns the placeholder token of each credential, under the names by which a file may have its value.
func (r *Rules) tokens() map[string]string {
	tokens := map[string]string{}
	for _, c := range r.Spec.Network.Credentials {
		tokens[c.Env] = c.Placeholder
		if c.From.Variable != "" {
			tokens[c.From.Variable] = c.Placeholder
		}
	}
	return tokens
}

// revealedKeys returns the keys that env.pass shows. As for variables, only an exact name shows what looks secret.
func revealedKeys(settings []mask.Setting, passed []string, tokens map[string]string) (keys []string) {
	for _, pattern := range passed {
		if !strings.Contains(pattern, "*") {
			keys = append(keys, pattern)
			continue
		}
		for _, s := range settings {
			isKey := s.Key != mask.CommentKey && s.Key != mask.UnparsedKey
			if isKey && glob.Match(pattern, "*", s.Key) && !secret.SuggestsSecret(s.Key) && !secret.IsValue(s.Value) {
				keys = append(keys, s.Key)
			}
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" || tokens[key] != "" })
}

// cover adds a rule that masks or closes a file, wherever the command would see it. A grant of that very file prevails.
func (r *Rules) cover(at hostfs.Location, rule policy.Rule) {
	if rule.Access == policy.Hidden {
		r.Candidates.HideIfShown(at, candidate.Candidate{Rule: rule})
		return
	}
	r.Candidates.KeepLinksInPlace(at)
	at.Links = nil
	r.Candidates.Add(at, candidate.Candidate{Rule: rule, Applies: candidate.IfShown})
}

// coverOtherNames gives the other hard links of files the same rules. A command can make one of a file of its own, to
// which the user later adds a secret.
func (r *Rules) coverOtherNames(files []string, rules map[string]policy.Rule) error {
	if len(files) == 0 || r.Workspace == "" {
		return nil
	}
	others, err := survey.OtherNames(r.Workspace, files)
	if _, isIncomplete := errors.AsType[*survey.IncompleteError](err); isIncomplete {
		r.Note("%s has another hard link, which may be in a folder that cannot be searched", r.Short(files[0]))
	} else if err != nil {
		return policy.Mistake(policy.Origin{}, "cannot find the other hard links of "+r.Short(files[0])+": "+err.Error(),
			"replace that file by a copy of itself")
	}
	for _, file := range files {
		for _, other := range others[file] {
			if !draft.IsTooLongToMount(other) {
				r.cover(r.Resolve(other), rules[file])
			}
		}
	}
	return nil
}

// fullestDir returns the directory directly in the workspace that holds the most of paths.
func (r *Rules) fullestDir(paths []string) string {
	counts, fullest := map[string]int{}, r.Base()
	for _, path := range paths {
		if top, _, isDeeper := strings.Cut(strings.TrimPrefix(path, r.Base()+"/"), "/"); isDeeper && top != "" {
			dir := hostfs.Join(r.Base(), top)
			counts[dir]++
			if counts[dir] > counts[fullest] {
				fullest = dir
			}
		}
	}
	return fullest
}
