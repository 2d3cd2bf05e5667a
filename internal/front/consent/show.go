package consent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cordon/internal/base/filetree"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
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
	text, _, err := p.difference()
	return text, err
}

// difference also reports whether the text shows all that the host would run.
func (p Pending) difference() (text string, isWhole bool, err error) {
	before, after, err := p.store.Diff(p.Change)
	if err != nil {
		return "", false, err
	}
	secrets := secretsIn(before.Text)
	if p.Kind == held.Settings {
		// A new setting can have the credential of one that stays as it is.
		whole, _ := hostfs.ReadExactly(p.Path, gitrepo.MaxConfigSize) // A config that is missing has none.
		secrets = append(secrets, secretsIn(whole.Text)...)
	}
	if kind, isSecret := mask.Recognize(filepath.Base(p.Path)); isSecret && p.Kind != held.Settings {
		for _, setting := range mask.Settings(kind.Format, before.Text) {
			secrets = append(secrets, longWords(setting.Value)...)
		}
		if mask.HasPlaceholder(after.Text) || after.Mode == 0 {
			before.Text = mask.Copy(kind.Format, before.Text, mask.Options{}).Text
		}
	}
	lines, isWhole := hunks(before, after)
	text = display.Printable(p.Line()+describeModes(before, after)) + "\n" + hide(lines, secrets)
	armed, err := p.store.Armed(p.Change)
	for _, path := range armed {
		more, isShown := p.describeArmed(path)
		text += more
		isWhole = isWhole && isShown
	}
	return text, isWhole, err
}

// describeArmed shows a file that the host would run or obey because of the change. The command has chosen which, so
// only the workspace's ordinary files are shown.
func (p Pending) describeArmed(path string) (text string, isShown bool) {
	heading := "this also makes the host run or obey " + display.Printable(p.nameOf(path))
	_, isSecret := mask.Recognize(filepath.Base(path))
	if isSecret || gitrepo.IsConfigName(filepath.Base(path)) || !hostfs.Within(path, p.store.Project()) {
		return heading + "\n" + notShown + "it may hold secrets\n", false
	}
	file, err := hostfs.ReadExactly(path, held.MaxBytes)
	if err != nil {
		return heading + "\n" + notShown + hostfs.Cause(err) + "\n", false
	}
	lines, isShown := hunks(held.File{}, held.File{Text: file.Text})
	return heading + ":\n" + hide(lines, nil), isShown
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
func hunks(before, after held.File) (lines string, isWhole bool) {
	const largestText, largestBinary = 8 << 20, 64 << 10
	size := max(len(before.Text), len(after.Text))
	isBinary := strings.Contains(before.Text, "\x00") || strings.Contains(after.Text, "\x00")
	switch {
	case size <= largestBinary, size <= largestText && !isBinary:
		return string(filetree.Hunks([]byte(before.Text), []byte(after.Text))), true
	case len(after.Text) <= largestBinary:
		added := filetree.Hunks(nil, []byte(after.Text))
		return fmt.Sprintf("%sthe host's version, of %s\n%s", notShown, display.Size(int64(size)), added), false
	}
	return fmt.Sprintf("%sa binary or very large file, of %s\n", notShown, display.Size(int64(size))), false
}

// notShown starts a line that stands for a file's text.
const notShown = "NOT SHOWN: "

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
	return len(word) >= shortest && strings.Trim(word, characters) == "" &&
		slices.ContainsFunc(secret.TokenPrefixes, hasPrefix)
}

// Brief returns the difference, escaped, if all of it fits into a question that has room for so many lines.
func (p Pending) Brief(maxLines int) (difference string, ok bool) {
	const width = 80
	// The names are spelled the same wherever the question is put and answered.
	p.here = &policy.Spec{Home: p.here.Home}
	text, isWhole, err := p.difference()
	if err != nil || !isWhole || len(text) > maxLines*width {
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

// ApplyBrief is [Pending.Apply] for a person who has been shown a result of [Pending.Brief], perhaps a while ago. The
// digest does not cover the further files that the change makes the host run.
func (p Pending) ApplyBrief(shown string) (line string, err error) {
	if now, _ := p.Brief(len(shown)); now != shown {
		return "", p.notApplied(held.ErrOutdated)
	}
	return p.Apply()
}
