package secret

import (
	"regexp"
	"strings"
	"sync"
)

// Redacted is the text that takes the place of a secret.
const Redacted = "[redacted]"

// Redact replaces everything in text that has the shape of a secret with [Redacted]. text is a command line, a script
// or a part of one. What announces a secret, such as the name of an option, is kept.
func Redact(text string) string {
	if !mayMatchShape(text) {
		return text
	}
	for _, shape := range shapes() {
		text = shape.ReplaceAllString(text, "${1}"+Redacted+"${2}")
	}
	return text
}

// mayMatchShape is a cheap first test, which saves nearly every run the time to compile the regular expressions.
func mayMatchShape(text string) bool {
	maySetSecret := strings.ContainsAny(text, "=: \t") && InSettings(text)
	mayHaveUserOption := strings.Contains(text, ":") && strings.Contains(text, "-u")
	return maySetSecret || mayHaveUserOption || containsAny(text, TokenPrefixes)
}

// shapes returns the regular expressions that find secrets. In each, the first group is the text before the secret
// and the second, if there is one, is the text after it. Both are kept.
var shapes = sync.OnceValue(func() []*regexp.Regexp {
	const (
		// value is one shell word, quoted or not.
		value = `(?:"[^"]*"|'[^']*'|[^\s"';&|]+)`
		// optionValue is the same, except that it is not the next --option.
		optionValue = `(?:"[^"]*"|'[^']*'|-?[^\s"';&|-][^\s"';&|]*)`
		// gap is the space between two shell words, which may continue on the next line.
		gap = `(?:[ \t]|\\\n)+`
	)
	// name matches what IsName accepts, with hyphens as well as underscores between the words.
	nameWithPart := `[\w-]*(?:` + strings.Join(NameParts, "|") + `)[\w-]*`
	nameWithWord := `(?:[\w-]*[_-])?(?:` + strings.Join(NameWords, "|") + `)(?:[_-][\w-]*)?`
	name := `(?:` + nameWithPart + `|` + nameWithWord + `)`
	tokenPrefix := `(?:` + strings.Join(TokenPrefixes, "|") + `)`

	patterns := []string{
		`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*-----|$)`,
		`(?i)((?:authorization|cookie): *)[^"'\n]+`,           // Authorization: SECRET
		`(?i)(\bbearer +)` + value,                            // Bearer SECRET
		`(://[^/\s:@]*:)[^/\s]+(@)`,                           // redis://user:SECRET@host
		`(?i)(https?://)[^/\s:@]+(@)`,                         // https://SECRET@host
		`(?i)(\b` + name + `["']?(?: *= *|: +|:"))` + value,   // API_KEY=SECRET, or "token": SECRET
		`(?i)(\b\w+-` + name + `:)` + value,                   // X-Api-Key:SECRET
		`(?i)((?:^|\s)--?` + name + gap + `)` + optionValue,   // --password SECRET
		`(?i)(\sset` + gap + `\S*` + name + gap + `)` + value, // npm config set _authToken SECRET
		`((?:^|\s)(?:-u|--user)[ =]?["']?[\w.@-]+:)[^\s"']+`,  // curl -u user:SECRET
		`(^|[^\w-])` + tokenPrefix + `[\w.-]{8,}`,             // ghp_SECRET
	}
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile(pattern)
	}
	return compiled
})
