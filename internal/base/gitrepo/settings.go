package gitrepo

import (
	"slices"
	"strings"
	"unicode"

	"cordon/internal/base/shell"
	"cordon/policies"
)

// IsHarmless reports whether the setting neither makes the host's git execute a program nor take settings from
// elsewhere. policies/data/gitkeys.toml lists such settings.
func (e Entry) IsHarmless() bool {
	// git uses a subsection as part of a path, and as an argument of other programs.
	if strings.HasPrefix(e.Subsection, "-") || strings.Contains(e.Subsection, "..") {
		return false
	}
	keys := &policies.GitKeys.Git
	switch {
	case e.matchesAny(keys.Addresses):
		return isPlainAddress(e.Value)
	case e.matchesAny(keys.Formats):
		return keys.FormatNames.Contains(e.Value)
	case e.matchesAny(keys.Modes):
		return !strings.HasPrefix(e.Value, "!") // Such a value is a shell command.
	}
	return e.matchesAny(keys.Harmless)
}

// IsHarmlessIfNew reports whether the setting is one of those that are harmless only in a repository that the command
// has made.
func (e Entry) IsHarmlessIfNew() bool { return e.matchesAny(policies.GitKeys.Git.IfNew) }

// matchesAny reports whether the entry's key matches a pattern such as user.name, remote.*.url or color.*.
func (e Entry) matchesAny(patterns policies.List) bool {
	prefix := e.Section + "."
	if e.Subsection != "" {
		prefix += "*."
	}
	return slices.ContainsFunc(patterns, func(pattern policies.Entry) bool {
		name, matches := strings.CutPrefix(pattern.Value, prefix)
		return matches && (name == e.Name || name == "*")
	})
}

// isPlainAddress reports whether git reaches a remote's address by itself. It runs a helper program for NAME::ADDRESS
// and for a scheme that it does not know, and ssh would take a host that starts with a dash for an option.
func isPlainAddress(address string) bool {
	if strings.HasPrefix(address, "-") || strings.ContainsFunc(address, unicode.IsControl) {
		return false
	}
	isSchemeRune := func(r rune) bool { return shell.IsNameRune(r) || strings.ContainsRune("+-.", r) }
	rest := strings.TrimLeftFunc(address, isSchemeRune)
	scheme := strings.TrimSuffix(address, rest)
	switch {
	case strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "://-"):
		return false
	case strings.HasPrefix(rest, "://"):
		return policies.GitKeys.Git.Schemes.Contains(scheme)
	}
	return true
}

// AddsOnlyPlainLines reports whether every line of the config text after is either in before, or has no control
// character but tabs and no backslash that continues it on the next line. git itself writes only such lines, and
// other programs that read its files may take the rest differently than it does.
func AddsOnlyPlainLines(before, after string) bool {
	known := map[string]bool{}
	for line := range strings.SplitSeq(before, "\n") {
		known[line] = true
	}
	for line := range strings.SplitSeq(after, "\n") {
		if !known[line] && !isPlainLine(line) {
			return false
		}
	}
	return true
}

func isPlainLine(line string) bool {
	trailingBackslashes := len(line) - len(strings.TrimRight(line, `\`))
	hasControl := strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
	return trailingBackslashes%2 == 0 && !hasControl
}
