package filetools

import (
	"os"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/explain/notes"
)

// This file gives a tool the masked copy of a secret file. The copy is stored under [Call.CopiesDir], at the file's own
// path, each time that it is asked for. A stored copy is never trusted: its path stands for the file itself.

// copyLifetime leaves the user time to approve a call, which an agent asks for after its hook has answered.
const copyLifetime = 10 * time.Minute

// RemoveOldCopies deletes a [Call.CopiesDir] that has not been used for a while.
func RemoveOldCopies(dir string) {
	if store.ModifiedBefore(dir, time.Now().Add(-copyLifetime)) {
		_ = os.RemoveAll(dir) // The end of the conversation tries again.
	}
}

// originalOf returns the path of which path is a stored copy. It returns any other path unchanged.
// A tool reports the path that it was redirected to, and the model may use that again.
func (c *checker) originalOf(path string) string {
	if original, isCopy := strings.CutPrefix(hostfs.RealPath(path), c.CopiesDir+"/"); isCopy && c.CopiesDir != "" {
		return "/" + original
	}
	return path
}

// isMasked reports whether a denial is for reading a file of which commands get a masked copy.
func (c *checker) isMasked(denied *deniedError) bool {
	return denied.rule.Masking != nil && denied.rule.Path == denied.path && !c.kind.writes()
}

// maskedCopy returns the path that the tool is to use for a masked file.
// If the tool cannot be redirected, it fails with a refusal that has the copy's text.
func (c *checker) maskedCopy(rule policy.Rule) (string, error) {
	if c.kind == List {
		return rule.Path, nil
	}
	// A redirected call is approved, which must not extend to another path.
	if c.CanRedirect && c.countPaths() == 1 && c.storeCopy(rule) == nil {
		c.masked = &rule
		return c.CopiesDir + rule.Path, nil
	}
	const longestText = 32 << 10
	reason := c.describeMask(rule)
	if len(rule.Content) > longestText {
		return "", refusal(reason + "; it is long, so read it with the shell")
	}
	return "", refusal(reason + "; " + c.Tool + " cannot be given that copy, so here is its text:\n" + rule.Content)
}

func (c *checker) countPaths() (count int) {
	for _, name := range c.Agent.Fields.Paths.Values() {
		paths, _, _ := c.Input.texts(name) // An argument that cannot be read makes the check fail.
		count += len(paths)
	}
	return count
}

// quotesUnseen reports whether an edit would replace text that commands do not see in a file with this rule.
func (c *checker) quotesUnseen(rule policy.Rule) bool {
	if rule.Access.ShowsHost() || hidesNothing(rule) {
		return false
	}
	return slices.ContainsFunc(c.replacements(), func(args Arguments) bool {
		oldText, _ := args.firstText(c.Agent.Fields.OldTexts.Values())
		return !strings.Contains(rule.Content, oldText)
	})
}

func (c *checker) storeCopy(rule policy.Rule) error {
	path := c.CopiesDir + rule.Path
	// Replacing a file can wait for the disk, and one call checks a path many times.
	present, err := hostfs.ReadExactly(path, int64(len(rule.Content)))
	if err != nil || !present.IsWhole || present.Text != rule.Content {
		if err := hostfs.Replace(path, []byte(rule.Content)); err != nil {
			return err
		}
	}
	now := time.Now()
	return os.Chtimes(c.CopiesDir, now, now)
}

func (c *checker) describeMask(rule policy.Rule) string {
	if rule.Masking == nil {
		return "a change to " + notes.Path(rule.Path, c.view.View) + " is held until the user allows it, so tools and " +
			"commands see a copy with that change"
	}
	return notes.Path(rule.Path, c.view.View) + " holds secrets, so tools and commands see a read-only copy " +
		"with placeholders for them"
}
