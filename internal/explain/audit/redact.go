package audit

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
)

// redacted stands in for a secret.
const redacted = "[redacted]"

// A Redactor takes secrets out of text: the values of the variables that hold
// one, and whatever has the shape of one.
type Redactor struct {
	values []string
	// dir is the working directory. Where a password happens to be part of it, as a
	// project's name may be, a gap would give that away.
	dir string
}

// NewRedactor knows the caller's variables and those that spec sets.
func NewRedactor(spec *policy.Spec) *Redactor {
	const shortest = 4 // anything shorter is a switch, and would match all over
	r := &Redactor{dir: spec.Dir}
	for _, v := range slices.Concat(spec.Env, spec.Dropped) {
		if len(v.Value) < shortest || !v.IsSecret() || slices.Contains([]string{"true", "false", "none"}, strings.ToLower(v.Value)) {
			continue
		}
		if v.Value[0] == '/' {
			if _, err := os.Lstat(v.Value); err == nil || strings.HasSuffix(v.Name, "PWD") {
				continue // where a secret is kept is none
			}
		}
		r.values = append(r.values, v.Value)
		if asPath := filepath.Clean(v.Value); asPath != v.Value && len(asPath) >= shortest {
			r.values = append(r.values, asPath)
		}
		if login, _, ok := strings.Cut(v.Value, "@"); ok && secret.HasLogin(v.Value) {
			if password := login[strings.LastIndexAny(login, ":/")+1:]; len(password) >= shortest {
				r.values = append(r.values, password)
			}
		}
	}
	for _, c := range spec.Network.Credentials {
		if len(c.From.Value) >= shortest {
			r.values = append(r.values, c.From.Value)
		}
	}
	slices.SortFunc(r.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return r
}

// The first group of each pattern is what announces the secret, and is kept.
var secretShapes = sync.OnceValue(func() []*regexp.Regexp {
	const value = `(?:"[^"]*"|'[^']*'|[^\s"';&|]+)`
	const gap = `(?:[ \t]|\\\n)+`
	name := `(?:[\w-]*(?:` + strings.Join(secret.NameParts, "|") + `)[\w-]*|(?:[\w-]*[_-])?(?:` + strings.Join(secret.NameWords, "|") + `)(?:[_-][\w-]*)?)`
	var shapes []*regexp.Regexp
	for _, pattern := range []string{
		`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*-----|$)`,
		`(?i)((?:authorization|cookie): *)[^"'\n]+`,
		`(?i)(\bbearer +)` + value,
		`(://[^/\s:@]*:)[^/\s]+(@)`,
		`(?i)(https?://)[^/\s:@]+(@)`,
		`(?i)(\b` + name + `["']?(?: *= *|: +|:"))` + value,
		`(?i)(\b\w+-` + name + `:)` + value,
		`(?i)((?:^|\s)--?` + name + gap + `)(?:"[^"]*"|'[^']*'|-?[^\s"';&|-][^\s"';&|]*)`,
		`(?i)(\sset` + gap + `\S*` + name + gap + `)` + value,
		`((?:^|\s)(?:-u|--user)[ =]?["']?[\w.@-]+:)[^\s"']+`,
		`(^|[^\w-])(?:` + strings.Join(secret.TokenPrefixes, "|") + `)[\w.-]{8,}`,
	} {
		shapes = append(shapes, regexp.MustCompile(pattern))
	}
	return shapes
})

// Text returns text without its secrets.
func (r *Redactor) Text(text string) string {
	shared := r.dir
	for len(shared) > 1 && !hostfs.Within(text, shared) {
		shared = filepath.Dir(shared)
	}
	if len(shared) > 1 {
		return shared + r.text(text[len(shared):])
	}
	return r.text(text)
}

func (r *Redactor) text(text string) string {
	for _, value := range r.values {
		text = strings.ReplaceAll(text, value, redacted)
	}
	if mayHoldSecret(text) {
		for _, shape := range secretShapes() {
			text = shape.ReplaceAllString(text, "${1}"+redacted+"${2}")
		}
	}
	return text
}

// mayHoldSecret spares nearly every run from compiling the shapes.
func mayHoldSecret(text string) bool {
	return strings.ContainsAny(text, "=: \t") && secret.InSettings(text) ||
		strings.Contains(text, ":") && strings.Contains(text, "-u") ||
		slices.ContainsFunc(secret.TokenPrefixes, func(prefix string) bool { return strings.Contains(text, prefix) })
}

// Argv returns a command line without its secrets, which an argument may announce for the next.
func (r *Redactor) Argv(argv []string) []string {
	clean := make([]string, len(argv))
	for i, arg := range argv {
		clean[i] = r.Text(arg)
		if i == 0 || strings.HasPrefix(arg, "--") {
			continue
		}
		option := argv[i-1]
		if user, _, ok := strings.Cut(arg, ":"); ok && (option == "-u" || option == "--user") {
			clean[i] = r.Text(user) + ":" + redacted
		} else if strings.HasPrefix(option, "-") && !strings.Contains(option, "=") || i > 1 && argv[i-2] == "set" {
			clean[i] = r.Value(option, arg)
		}
	}
	return clean
}

// Value returns a value without its secrets, all of it if its name suggests one.
func (r *Redactor) Value(name, value string) string {
	if secret.IsName(strings.ReplaceAll(name, "-", "_")) {
		return redacted
	}
	return r.Text(value)
}
