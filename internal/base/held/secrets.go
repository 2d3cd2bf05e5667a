package held

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// All runs share the stored version of a unit, whatever their policies. So a secret file is stored as a run with no grant
// sees it, whichever run copies it. A run that may see more mounts its own version over that copy.

// sharedText returns what is stored in place of the host's file at path. rule is this run's for that file.
func (s Store) sharedText(path, text string, rule policy.Rule) string {
	file, isSecret := s.secretFile(path, rule)
	switch {
	case !rule.Access.ShowsHost() && rule.Masking == nil:
		return rule.Content
	case !isSecret, text == file.Staged:
		return text
	case len(text) > mask.MaxSize:
		return ""
	}
	return maskedText(file.Format, text, mask.Options{Known: file.Known})
}

// secretFile also goes by the name, since a file may have appeared after this run's survey, and another run mask it.
func (s Store) secretFile(path string, rule policy.Rule) (file policy.SecretFile, isSecret bool) {
	if file, isFound := s.spec.SecretFiles[path]; isFound {
		return file, true
	}
	if rule.Masking != nil {
		return policy.SecretFile{Format: rule.Masking.Format, Known: rule.Masking.Options.Known}, true
	}
	dir, name := filepath.Split(path)
	if gitrepo.IsConfigName(name) && hostfs.Exists(dir+"HEAD") {
		return policy.SecretFile{Format: policy.GitConfigFormat}, true
	}
	kind, isSecret := mask.Recognize(name)
	return policy.SecretFile{Format: kind.Format}, isSecret
}

func maskedText(format mask.Format, text string, options mask.Options) string {
	if format != policy.GitConfigFormat {
		return mask.Copy(format, text, options).Text
	}
	if masked, keys := gitrepo.MaskConfig(text); len(keys) > 0 {
		return masked
	}
	return text
}

// An OwnVersion is what one run is to see in place of a masked copy in a unit.
type OwnVersion struct {
	Path string
	// IsHosts is set if that is the host's file. Otherwise it is Text.
	IsHosts bool
	Text    string
}

// maskedCopies returns the states in which the unit's masked copies were stored, by their names.
func (u *unit) maskedCopies() map[string]state {
	copies := map[string]state{}
	for name, e := range u.entries {
		if e.base.node().IsRegular() && e.shown.node().IsRegular() && e.shown.sum != e.base.sum {
			copies[name] = e.shown
		}
	}
	return copies
}

// OwnVersions returns the masked copies in a unit that no command has changed, and for which this run's policy shows
// another text. The unit must come from this Store. Where a file cannot be read, the run is left with the masked copy.
func (s Store) OwnVersions(of Unit) (versions []OwnVersion) {
	u := &unit{dir: filepath.Dir(of.Stored), path: of.Path}
	if len(s.masked[u.dir]) == 0 {
		return nil
	}
	host, stored := u.sides()
	defer host.close()
	defer stored.close()
	for name, shown := range s.masked[u.dir] {
		shared, inStore, err := stored.read(name)
		if err != nil || inStore.sum != shown.sum {
			continue
		}
		path := u.pathOf(name)
		rule := s.spec.Decide(path)
		if rule.Access.ShowsHost() {
			versions = append(versions, OwnVersion{Path: path, IsHosts: true})
			continue
		}
		onHost, _, err := host.read(name)
		if err != nil || rule.Masking == nil || len(onHost.Text) > mask.MaxSize {
			continue
		}
		if text := maskedText(rule.Masking.Format, onHost.Text, rule.Masking.Options); text != shared.Text {
			versions = append(versions, OwnVersion{Path: path, Text: text})
		}
	}
	return versions
}

// Reveals reports whether env.pass shows this run some of the values in the secret file at path.
func (s Store) Reveals(path string) bool {
	masking := s.spec.Decide(path).Masking
	return masking != nil && len(masking.Options.Revealed) > 0 || slices.Contains(s.spec.Revealed, path)
}
