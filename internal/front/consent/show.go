package consent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cordon/internal/base/filetree"
	"cordon/internal/base/held"
	"cordon/internal/base/mask"
	"cordon/internal/base/secret"
	"cordon/internal/explain/display"
)

// Line describes the change in a list. It is not escaped for a terminal.
func (p Pending) Line() string {
	text := fmt.Sprintf("%-9s %s", p.Kind, p.Name())
	switch {
	case p.Refusal != "":
		return text + "  (NEVER APPLIED: " + p.Refusal + ")"
	case p.IsConflict:
		return text + "  (NEVER APPLIED: changed on the host too, and commands see that version)"
	}
	return text
}

// Difference returns lines that say all that applying would do. They are not escaped for a terminal.
//
// They lack the headers of a patch, so that "cordon review diff | git apply" does not make a change that is held.
func (p Pending) Difference() (string, error) {
	before, after, err := p.store.Diff(p.Change)
	if err != nil {
		return "", err
	}
	secrets := secretsIn(before.Text)
	if kind, isSecret := mask.Recognize(filepath.Base(p.Path)); isSecret && p.Kind != held.Settings {
		for _, setting := range mask.Settings(kind.Format, before.Text) {
			secrets = append(secrets, longWords(setting.Value)...)
		}
		if mask.HasPlaceholder(after.Text) || after.Mode == 0 {
			before.Text = mask.Copy(kind.Format, before.Text, mask.Options{}).Text
		}
	}
	text := display.Printable(p.Line()+describeModes(before, after)) + "\n" + hide(hunks(before, after), secrets)
	return text, nil
}

// describeModes says what the lines of a difference cannot.
func describeModes(before, after held.File) string {
	was, is := filetree.Node{Mode: before.Mode}, filetree.Node{Mode: after.Mode}
	switch {
	case is.IsSymlink():
		return "  (a symlink: the host obeys whatever is at its target)"
	case was.IsSymlink() && is.Exists():
		return "  (a file in place of a symlink)"
	case was.Exists() && is.Exists() && was.Mode != is.Mode:
		return fmt.Sprintf("  (mode %o to %o)", was.Perm(), is.Perm())
	case !was.Exists() && is.Perm()&0o111 != 0:
		return "  (executable)"
	}
	return ""
}

// hunks compares by lines even where git would see a binary file, because a shell runs a script with a NUL in it.
func hunks(before, after held.File) string {
	const largestText, largestBinary = 8 << 20, 64 << 10
	size := max(len(before.Text), len(after.Text))
	isBinary := strings.Contains(before.Text, "\x00") || strings.Contains(after.Text, "\x00")
	switch {
	case size <= largestBinary, size <= largestText && !isBinary:
		return string(filetree.Hunks([]byte(before.Text), []byte(after.Text)))
	case len(after.Text) <= largestBinary:
		return fmt.Sprintf("%s of %s\n%s", notShown, display.Size(int64(size)), filetree.Hunks(nil, []byte(after.Text)))
	}
	return fmt.Sprintf("%s of %s\n", notShown, display.Size(int64(size)))
}

const notShown = "NOT SHOWN: a binary or very large file"

// isWordEnd reports whether r cannot be part of a key or a password, as settings and scripts spell those.
func isWordEnd(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`,;:=@/&|()<>", r) }

// longWords leaves out the words that are too short to be told from ordinary ones.
func longWords(text string) []string {
	const shortest = 6
	return slices.DeleteFunc(strings.FieldsFunc(text, isWordEnd), func(word string) bool { return len(word) < shortest })
}

// secretsIn returns the words that the host's text has only where it has a secret.
//
// The held text is not searched like that. A command could then hide what it adds, by writing TOKEN= before it.
func secretsIn(text string) []string {
	isKept := map[string]bool{}
	for _, word := range longWords(secret.Redact(text)) {
		isKept[word] = true
	}
	return slices.DeleteFunc(longWords(text), func(word string) bool { return isKept[word] })
}

// hide replaces the secrets in the lines of a difference, and the words that are plainly tokens.
func hide(lines string, secrets []string) string {
	isSecret := map[string]bool{}
	for _, word := range secrets {
		isSecret[word] = true
	}
	var out strings.Builder
	for line := range strings.Lines(lines) {
		// The first character says whether the line is added or removed.
		out.WriteString(line[:1])
		for rest := line[1:]; rest != ""; {
			word := rest
			switch end := strings.IndexFunc(rest, isWordEnd); {
			case end == 0:
				_, size := utf8.DecodeRuneInString(rest)
				word = rest[:size]
			case end > 0:
				word = rest[:end]
			}
			rest = rest[len(word):]
			if isSecret[word] || isToken(word) {
				word = secret.Redacted
			}
			out.WriteString(word)
		}
	}
	return out.String()
}

func isToken(word string) bool {
	const shortest = 20
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(word, prefix) }
	return len(word) >= shortest && strings.Trim(word, characters) == "" && slices.ContainsFunc(secret.TokenPrefixes, hasPrefix)
}

// Brief returns the difference, escaped, if a person can take all of it in at a question that has room for so many lines.
func (p Pending) Brief(maxLines int) (difference string, ok bool) {
	const width = 80
	text, err := p.Difference()
	if err != nil || len(text) > maxLines*width {
		return "", false
	}
	var lines []string
	rows := 0
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "  ")) {
		line = display.Printable(strings.TrimSuffix(line, "\n"))
		lines = append(lines, line)
		rows += 1 + len(line)/width
	}
	return strings.Join(lines, "\n"), rows <= maxLines
}
