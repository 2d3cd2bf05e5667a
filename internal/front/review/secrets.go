package review

import (
	"io"
	"path/filepath"

	"cordon/internal/base/filetree"
	"cordon/internal/base/mask"
	"cordon/internal/base/written"
)

// A secret file that is masked or closed has a rule, for which vet.go refuses every change. This file is about those
// that are ordinary, because they are new, or git has them, or the policy shows their values.

// secretText returns the text of a secret file, where stat has found n. It is empty if there is no regular file.
// ok is false if the path is not a secret file's, or if the file cannot be read in full.
func secretText(t *filetree.Tree, path string, n filetree.Node) (text string, ok bool) {
	if _, isSecret := mask.Recognize(filepath.Base(path)); !isSecret || n.Size > mask.MaxSize {
		return "", false
	}
	if !n.IsRegular() {
		return "", true
	}
	file, err := t.Open(path, n)
	if err != nil {
		return "", false
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err == nil
}

func hasPlaceholders(t *filetree.Tree, path string, n filetree.Node) bool {
	text, _ := secretText(t, path, n) // No masked copy is too large to read.
	return mask.HasPlaceholder(text)
}

// putsMaskOverValues reports whether a change brings placeholders, and takes a secret value from the host's file.
func (p *Pending) putsMaskOverValues(c *Change) bool {
	if !c.hasPlaceholders {
		return false
	}
	before, isRead := secretText(p.host, c.Path, c.host)
	after, _ := secretText(p.upper, c.Path, c.next)
	kind, _ := mask.Recognize(filepath.Base(c.Path))
	isKept := map[mask.Setting]bool{}
	for _, s := range mask.Settings(kind.Format, after) {
		isKept[s] = true
	}
	for _, s := range mask.Settings(kind.Format, before) {
		if !isKept[s] {
			return true
		}
	}
	return !isRead
}

// recordWritten lets later commands see the values that these changes bring, as they would without a review.
// It must be called before the changes are made. A value that it fails to record is only hidden.
func (p *Pending) recordWritten(changes []Change) {
	for _, c := range changes {
		after, _ := secretText(p.upper, c.Path, c.next)
		if after == "" {
			continue
		}
		before, isRead := secretText(p.host, c.Path, c.host)
		if !isRead {
			continue
		}
		kind, _ := mask.Recognize(filepath.Base(c.Path))
		_ = written.StoreChange(p.spec.StateDir, written.Change{
			Path: filepath.Join(p.spec.Workspace, c.Path), Format: kind.Format, Before: before, After: after, Given: after,
		})
	}
}
