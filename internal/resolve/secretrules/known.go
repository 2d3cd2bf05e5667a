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
// of them counts for one value of a key, and a PIN is shown only if git has staged the whole file.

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
	return slices.ContainsFunc(r.checkouts, func(c *checkout) bool {
		name, isInside := c.relative(path)
		return isInside && len(c.entries[name]) > 0
	})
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
	for _, text := range slices.Concat(r.stagedTexts(file.at.Path), r.templatesOf(file.path)) {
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

// templatesOf returns the texts of the templates beside a file. One that is a link does not count, nor one to which a
// secret file's name leads, because it may be the very file.
func (r *Rules) templatesOf(path string) (texts []string) {
	const maxTemplateSize = 128 << 10
	for _, name := range mask.TemplatesOf(filepath.Base(path)) {
		templatePath := hostfs.Join(filepath.Dir(path), name)
		template, err := hostfs.ReadExactly(templatePath, maxTemplateSize)
		if err == nil && template.IsWhole && template.HardLinks == 1 && !r.realPaths[templatePath] {
			texts = append(texts, template.Text)
		}
	}
	return texts
}

// staged yields the entry that each checkout around a file has for it. Several entries for one file count as none:
// they are a conflict, or a command's guesses.
func (r *Rules) staged(path string) iter.Seq2[*checkout, gitindex.Entry] {
	return func(yield func(*checkout, gitindex.Entry) bool) {
		for _, c := range r.checkouts {
			name, isInside := c.relative(path)
			entries := c.entries[name]
			if isInside && len(entries) == 1 && entries[0].Name == name && !yield(c, entries[0]) {
				return
			}
		}
	}
}
