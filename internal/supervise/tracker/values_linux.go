package tracker

import (
	"crypto/sha256"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/written"
)

// The user's values are those that the command can read in this run, although it has not written them. They are never
// recorded, whatever key or file the command puts them under.
//
// A value that is hidden from the command must not be among them. It could otherwise write its guesses to a file, and
// see in the next run which of them is masked.

const (
	// maxValues bounds the user's values, and maxParts those that are also looked for inside other values.
	maxValues, maxParts = 20_000, 1000
	// A shorter value than minPart turns up in others by chance. A longer one than maxPart is a whole key file.
	minPart, maxPart = 8, 512
)

// A valueSet holds the user's values.
type valueSet struct {
	hashes map[[sha256.Size]byte]bool
	parts  []string
	// isIncomplete is set if a value may be missing. The set then counts as having every value.
	isIncomplete bool
}

func (s *valueSet) add(value string) {
	value = strings.TrimSpace(value)
	hash := sha256.Sum256([]byte(value))
	if s.hashes[hash] {
		return
	}
	if len(s.hashes) == maxValues {
		s.isIncomplete = true
		return
	}
	if s.hashes == nil {
		s.hashes = map[[sha256.Size]byte]bool{}
	}
	s.hashes[hash] = true
	if len(value) >= minPart && len(value) <= maxPart && len(s.parts) < maxParts {
		s.parts = append(s.parts, strings.Clone(value))
	}
}

// addUnless adds the values of the settings, but for those whose fingerprints are among own.
func (s *valueSet) addUnless(settings []mask.Setting, own []string) {
	for _, setting := range settings {
		if !slices.Contains(own, mask.Fingerprint(setting)) {
			s.add(setting.Value)
		}
	}
}

// isIn reports whether value is one of the set's, or holds one, as a URL does a password.
func (s *valueSet) isIn(value string) bool {
	if s.isIncomplete || s.hashes[sha256.Sum256([]byte(strings.TrimSpace(value)))] {
		return true
	}
	return slices.ContainsFunc(s.parts, func(part string) bool { return strings.Contains(value, part) })
}

// learnGranted adds the values that the policy shows to this run: in variables, in secret files that are granted, and
// under the keys that are revealed. It does so once, before the command changes any secret file.
func (a *Authorship) learnGranted() {
	if a.knowsGranted {
		return
	}
	a.knowsGranted = true
	for _, variable := range a.view.Env {
		if variable.IsSecret() || variable.Origin.IsFlagFor(policy.GrantEnv) {
			a.users.add(variable.Value)
		}
	}
	for _, rule := range a.view.Rules {
		if rule.Masking != nil && len(rule.Masking.Options.Revealed) > 0 {
			a.learnRevealed(rule.Path, rule.Masking, rule.Content)
		}
	}
	for _, path := range a.grantedFiles() {
		a.learnFile(path)
	}
}

// grantedFiles returns the secret files that the command sees as they are, although another run might not.
func (a *Authorship) grantedFiles() []string {
	paths := slices.Clone(a.view.Revealed)
	for _, rule := range a.view.Rules {
		if rule.IsDir || !rule.Access.ShowsHost() {
			continue
		}
		if _, isSecret := formatOf(rule.Path); isSecret || rule.Secret || rule.Origin.IsUsers() {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

// learnRevealed adds the revealed values of a masked file, as they were at the start and as they are now.
func (a *Authorship) learnRevealed(path string, masking *policy.Masking, content string) {
	settings := mask.Settings(masking.Format, content)
	if file, err := hostfs.ReadExactly(path, mask.MaxSize); err == nil {
		current := mask.Copy(masking.Format, file.Text, masking.Options)
		settings = append(settings, mask.Settings(masking.Format, current.Text)...)
	}
	isOther := func(s mask.Setting) bool { return !slices.Contains(masking.Options.Revealed, s.Key) }
	a.users.addUnless(slices.DeleteFunc(settings, isOther), masking.Options.Known)
}

// learnFile adds the values in a file that the command can read, but for those that commands have written.
func (a *Authorship) learnFile(path string) {
	if f := a.files[path]; f != nil {
		a.look(f)
		return
	}
	own := written.Find(a.view.StateDir, path).Settings
	if format, isSecret := formatOf(path); isSecret {
		settings, _, isKnown := a.read(path, format)
		a.users.isIncomplete = a.users.isIncomplete || !isKnown
		a.users.addUnless(settings, own)
		return
	}
	// Such a file was granted by name, as ~/.aws/credentials may be. It may be one token, or have settings.
	if file, err := hostfs.ReadExactly(path, mask.MaxSize); err == nil {
		a.users.add(file.Text)
		a.users.addUnless(mask.Settings(mask.INI, file.Text), own)
	}
}

// learnSource takes a secret file that the command is about to read, perhaps to copy it.
func (a *Authorship) learnSource(path string) {
	if !a.view.Decide(path).Access.ShowsHost() || isAmongDependencies(a.view, path) {
		return
	}
	version, err := hostfs.VersionAt(path)
	// What the survey has left visible is no secret, such as a file that git tracks, unless it is granted.
	wasSurveyed := hostfs.Within(path, a.view.Workspace) && version.Changed < a.began.UnixNano()
	if err != nil || wasSurveyed {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sources[path] != version && len(a.sources) < maxFiles {
		a.sources[path] = version
		a.learnFile(path)
	} else if a.sources[path] != version {
		a.users.isIncomplete = true
	}
}
