package config

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// FlagFor returns a grant as words for a shell in the run's working directory, or "" if no flag can give just that.
func FlagFor(g policy.Grant, spec *policy.View) string {
	k := keyNamed(string(g.Key))
	// A * in the value would be taken for a wildcard, and would grant more.
	if k == nil || k.flag.Name == "" || strings.Contains(g.Value, "*") {
		return ""
	}
	value := g.Value
	if k.value.isPath {
		value = shortestSpelling(value, spec.UsualPath(spec.Dir), spec.Home)
	}
	return spellFlag(k, value)
}

// ChangeFlag returns the flag with which "cordon allow", run in dir, applies the held changes at and beneath a path.
// Without a dir it works anywhere.
func ChangeFlag(path, dir, home string) string {
	return spellFlag(&key{flag: Flag{Name: "change"}}, shortestSpelling(path, dir, home))
}

// spellFlag returns a key's flag with a value, quoted for a shell but for a ~ at its start.
func spellFlag(k *key, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return "--" + k.flag.Name + " ~/" + shell.Quote(rest)
	}
	return "--" + k.flag.Name + " " + shell.Quote(value)
}

// TOMLFor returns a grant's value as the project's policy file would have it. It reports whether that text stands for
// exactly this value, which fails for a *, for invalid UTF-8, and for a space at either end.
// Only a path needs spec, for the workspace and the home directory.
func TOMLFor(g policy.Grant, spec *policy.View) (text string, exact bool) {
	value := g.Value
	switch k := keyNamed(string(g.Key)); {
	case k != nil && k.value.isNumber:
		return value, true
	case k != nil && k.value.isPath:
		value = strings.ReplaceAll(shortestSpelling(value, spec.Workspace, spec.Home), "$", "$$")
	}
	exact = utf8.ValidString(value) && !strings.Contains(value, "*") && value == strings.TrimSpace(value)
	return QuoteTOML(value), exact
}

// QuoteTOML returns text as a TOML string, with every unprintable character escaped.
func QuoteTOML(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case strconv.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return `"` + out.String() + `"`
}

// shortestSpelling writes an absolute path relative to base if it lies there, and otherwise with ~ for the home.
func shortestSpelling(path, base, home string) string {
	if !hostfs.Within(path, base) || hostfs.Within(home, base) {
		return hostfs.Shorten(path, home)
	}
	relative, _ := filepath.Rel(base, path) // It cannot fail, as both paths are absolute.
	// At the start of a path these would be read as the home, a variable, a flag or a slip.
	if strings.ContainsAny(relative[:1], "~$- ") {
		return "./" + relative
	}
	return relative
}
