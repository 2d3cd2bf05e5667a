package gitrepo

import (
	"slices"
	"strings"
	"unicode"

	"cordon/internal/base/shell"
	"cordon/policies"
)

// GitKeysFile is read only once a repository's config is to be judged.
const GitKeysFile = "data/gitkeys"

// Settings knows which of git's settings a command may change.
type Settings struct{ data map[string][]policies.Entry }

// LoadSettings returns the built-in lists.
func LoadSettings() Settings {
	return Settings{policies.Read(GitKeysFile)}
}

// Harmless reports whether the host's git would execute nothing because of e.
func (k Settings) Harmless(e Entry) bool {
	// A subsection becomes part of a path or an argument.
	if strings.HasPrefix(e.Subsection, "-") || strings.Contains(e.Subsection, "..") {
		return false
	}
	switch {
	case k.lists("git.addresses", e):
		return k.isPlainAddress(e.Value)
	case k.lists("git.formats", e):
		return slices.ContainsFunc(k.data["git.format_names"], func(name policies.Entry) bool { return name.Value == e.Value })
	case k.lists("git.modes", e):
		return !strings.HasPrefix(e.Value, "!")
	}
	return k.lists("git.harmless", e)
}

// HarmlessIfNew reports whether e is harmless in a repository that the command has made.
func (k Settings) HarmlessIfNew(e Entry) bool { return k.lists("git.if_new", e) }

func (k Settings) lists(key string, e Entry) bool {
	return slices.ContainsFunc(k.data[key], func(listed policies.Entry) bool {
		name, ok := strings.CutPrefix(listed.Value, e.Section+".")
		if ok && e.Subsection != "" {
			name, ok = strings.CutPrefix(name, "*.")
		}
		return ok && (name == e.Name || name == "*")
	})
}

func (k Settings) isPlainAddress(address string) bool {
	rest := strings.TrimLeftFunc(address, func(r rune) bool { return shell.IsNameRune(r) || strings.ContainsRune("+-.", r) })
	scheme := address[:len(address)-len(rest)]
	if strings.HasPrefix(address, "-") || strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "://-") || strings.ContainsFunc(address, unicode.IsControl) {
		return false
	}
	return !strings.HasPrefix(rest, "://") || slices.ContainsFunc(k.data["git.schemes"], func(e policies.Entry) bool { return e.Value == scheme })
}
