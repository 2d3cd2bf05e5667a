package secretrules

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/gitobject"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/secret"
	"cordon/internal/base/written"
)

// A value is no secret from a command that can read it elsewhere: in git, or in a template. Nor is one that a command
// has written. But a command can write those places too, and see in the next run whether it has guessed right. So each
// of them counts for one value of a key, and no template counts for a PIN.

// IsInIndex reports whether git has staged exactly the content of the file at a real path in one of the projects.
func (r *Rules) IsInIndex(path string) bool {
	if r.checkouts == nil {
		r.findCheckouts()
	}
	snapshot, err := hostfs.ReadExactly(path, mask.MaxSize)
	file := reading{at: r.Resolve(path), Snapshot: snapshot}
	r.lookUpInIndexes([]reading{file})
	return err == nil && snapshot.IsWhole && r.isInIndex(file)
}

func (r *Rules) isTracked(path string) bool {
	for range r.staged(path) {
		return true
	}
	return false
}

// isInIndex reports whether git has staged exactly the file's content.
func (r *Rules) isInIndex(file reading) bool {
	for _, entry := range r.staged(file.at.Path) {
		if entry.Holds(file.Text) {
			return true
		}
	}
	return false
}

// knownSettings returns the fingerprints of the settings that commands know already.
func (r *Rules) knownSettings(file reading) []string {
	known := written.Find(r.Spec.StateDir, file.at.Path).Settings
	if !file.kind.Format.HasKeys() {
		return known
	}
	for _, text := range slices.Concat(r.stagedTexts(file.at.Path), templatesOf(file.path)) {
		settings := slices.DeleteFunc(mask.Settings(file.kind.Format, text), isPIN)
		known = append(known, mask.Fingerprints(settings)...)
	}
	return known
}

func isPIN(s mask.Setting) bool {
	return secret.SuggestsSecret(s.Key) && strings.Trim(s.Value, "0123456789") == ""
}

// stagedTexts returns what git has staged for a file, as far as that can be read.
func (r *Rules) stagedTexts(path string) (texts []string) {
	for c, entry := range r.staged(path) {
		content, err := gitobject.Read(c.commonDir+"/objects", entry.Hash)
		if err == nil && entry.Holds(string(content)) {
			texts = append(texts, string(content))
		}
	}
	return texts
}

// templatesOf returns the texts of the templates beside a file. A link does not count, as it may be to the file itself.
func templatesOf(path string) (texts []string) {
	const maxTemplateSize = 128 << 10
	for _, name := range mask.TemplatesOf(filepath.Base(path)) {
		template, err := hostfs.ReadExactly(hostfs.Join(filepath.Dir(path), name), maxTemplateSize)
		if err == nil && template.IsWhole && template.HardLinks == 1 {
			texts = append(texts, template.Text)
		}
	}
	return texts
}

// staged yields the entries that the checkouts around a file have for it.
func (r *Rules) staged(path string) iter.Seq2[*checkout, gitindex.Entry] {
	return func(yield func(*checkout, gitindex.Entry) bool) {
		for _, c := range r.checkouts {
			name, isInside := c.relative(path)
			if !isInside {
				continue
			}
			for _, entry := range c.entries[name] {
				if entry.Name == name && !yield(c, entry) {
					return
				}
			}
		}
	}
}
