// Package copies keeps the masked copies of one run in step with the host's files, and knows them by their hashes.
// It mounts nothing: it returns the rules that the guard then mounts.
package copies

import (
	"path/filepath"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// A Set holds the masked copies that a command sees. It is not safe for concurrent use.
type Set struct {
	files []*file
	// byPath has the same files.
	byPath map[string]*file
	// objects maps the names that git would give the copies, past and present, to their rules.
	objects map[string]policy.Rule
	// unhashed holds the copies that objects still lacks. Most runs store no object, and so never hash one.
	unhashed []policy.Rule
}

// A file is a secret file of the host's.
type file struct {
	// masked is the rule from which every later copy is derived.
	masked policy.Rule
	shown  Copy
}

// A Copy is what is to be mounted on a secret file.
type Copy struct {
	// Rule is a Hidden one if the file cannot be masked.
	Rule policy.Rule
	// source is the version of the host's file that was read.
	source hostfs.Version
}

// New returns the set of the masked copies among rules.
func New(rules []policy.Rule) *Set {
	s := &Set{byPath: map[string]*file{}, objects: map[string]policy.Rule{}}
	for _, rule := range rules {
		if rule.Masking != nil {
			s.SetShown(Copy{Rule: rule, source: rule.Masking.Source})
		}
	}
	return s
}

// Shown returns the rule that is mounted on path, if that is a masked file.
func (s *Set) Shown(path string) (rule policy.Rule, isMasked bool) {
	f := s.byPath[path]
	if f == nil {
		return policy.Rule{}, false
	}
	return f.shown.Rule, true
}

// SetShown records that a copy has been mounted.
func (s *Set) SetShown(c Copy) {
	f := s.byPath[c.Rule.Path]
	if f == nil {
		f = &file{masked: c.Rule}
		s.files = append(s.files, f)
		s.byPath[c.Rule.Path] = f
	}
	isNewText := c.Rule.Content != f.shown.Rule.Content
	f.shown = c
	if isNewText && c.Rule.Masking != nil && len(c.Rule.Masking.Keys) > 0 {
		s.unhashed = append(s.unhashed, c.Rule)
	}
	// A command can rewrite a masked config as often as it likes, and a hash is smaller than a text.
	const maxSpareTexts = 16
	if len(s.unhashed) > len(s.files)+maxSpareTexts {
		s.hashAll()
	}
}

// Stale returns the paths of the files that the host has changed since their copies were made.
func (s *Set) Stale() (paths []string) {
	for _, f := range s.files {
		if version, err := hostfs.VersionAt(f.masked.Path); err == nil && version != f.shown.source {
			paths = append(paths, f.masked.Path)
		}
	}
	return paths
}

// Remake reads the host's file again for a rule that is about to be mounted again. It reports false if the rule needs
// no copy. A git config needs one as soon as it holds a credential, although it had none at the start.
func (s *Set) Remake(rule policy.Rule) (c Copy, isMasked bool) {
	if f := s.byPath[rule.Path]; f != nil {
		return remake(f.masked), true
	}
	if !rule.GitConfig {
		return Copy{}, false
	}
	rule.Access, rule.Secret, rule.Found = policy.Replaced, true, true
	rule.Masking = &policy.Masking{Format: policy.GitConfigFormat}
	c = remake(rule)
	return c, c.Rule.Masking != nil && len(c.Rule.Masking.Keys) > 0
}

// remake makes a new copy as the one in rule was made. On any doubt it closes the file.
func remake(rule policy.Rule) Copy {
	masking := *rule.Masking
	version, _ := hostfs.VersionAt(rule.Path) // If this fails, so does the read.
	closed := Copy{Rule: rule, source: version}
	closed.Rule.Access, closed.Rule.Content, closed.Rule.Masking = policy.Hidden, "", nil

	file, err := hostfs.ReadExactly(rule.Path, mask.MaxSize)
	if err != nil || !file.IsWhole {
		return closed
	}
	if masking.Format == policy.GitConfigFormat {
		rule.Content, masking.Keys = gitrepo.MaskConfig(file.Text)
	} else {
		result := mask.Copy(masking.Format, file.Text, masking.Options)
		if result.IsClosed {
			return closed
		}
		rule.Content, masking.Keys = result.Text, result.Hidden
	}
	masking.Source = file.Version
	rule.Masking = &masking
	return Copy{Rule: rule, source: file.Version}
}

// StoredAt returns the rule of the masked copy that git would store as a loose object at path. The name of the object
// directory does not count, because git also writes to temporary ones, and can be told to use any.
func (s *Set) StoredAt(path string) (rule policy.Rule, isCopy bool) {
	const sha1Digits, sha256Digits = 40, 64
	if len(s.files) == 0 {
		return policy.Rule{}, false
	}
	dir, rest := filepath.Split(path)
	name := filepath.Base(dir) + rest
	if len(name) != sha1Digits && len(name) != sha256Digits {
		return policy.Rule{}, false
	}
	return s.Named(name)
}

// Named returns the rule of the masked copy whose blob has this name, in hex. Only copies with placeholders count.
func (s *Set) Named(name string) (rule policy.Rule, isCopy bool) {
	s.hashAll()
	rule, isCopy = s.objects[name]
	return rule, isCopy
}

func (s *Set) hashAll() {
	const maxObjects = 100_000
	for _, rule := range s.unhashed {
		for _, name := range gitindex.ObjectNames(rule.Content) {
			// Of several files with the same copy, the note names the first. Past the limit only configs are left
			// out, since a command can make new copies of nothing else.
			_, isKnown := s.objects[name]
			if !isKnown && (len(s.objects) < maxObjects || !rule.GitConfig) {
				s.objects[name] = policy.Rule{Path: rule.Path, Origin: rule.Origin}
			}
		}
	}
	s.unhashed = nil
}
