// Package secret is the one place that answers "does this look like a secret?", for a name, a value or the text of a
// file. secret.go recognizes secrets, and redact.go removes them from text.
//
// The answers there are guesses from well-known spellings. No wall depends on them: they decide what a wildcard passes,
// what gets a warning and what the log omits.
//
// The other files answer the opposite question, "is this plainly no secret?", and say no when in doubt. A command sees
// what they accept: harmless.go judges values, url.go URLs, prose.go comments, and words.go names.
package secret

import (
	"slices"
	"strings"

	"cordon/internal/base/shell"
)

// NameParts mark a name as a secret's wherever they occur in it.
var NameParts = []string{
	"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "COOKIE",
}

// NameWords do so only as a whole word between underscores, so that KEYBOARD and AUTHOR do not count.
var NameWords = []string{
	"KEY", "KEYS", "PASS", "PWD", "PW", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "PAT", "DSN", "CREDS", "PRIVATE",
	"SALT",
}

// announcements are the phrases, in lower case, that come directly before a secret.
var announcements = []string{
	"private key-----", "authorization:", "bearer ", "password=", "passwd=", "token=", "secret=", "apikey=", "api_key=",
}

// TokenPrefixes start the tokens of well-known services. The last one starts every JSON Web Token.
var TokenPrefixes = []string{
	"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-", "sk_live_",
	"AKIA", "AIza", "eyJ",
}

// IsName reports whether the name of a variable or a setting suggests that its value is a secret.
func IsName(name string) bool {
	name = strings.ToUpper(name)
	if containsAny(name, NameParts) {
		return true
	}
	for word := range strings.SplitSeq(name, "_") {
		if slices.Contains(NameWords, word) {
			return true
		}
	}
	return false
}

// IsValue reports whether text seems to contain a credential.
func IsValue(text string) bool {
	lower := strings.ToLower(text)
	return containsAny(lower, announcements) || HasLogin(lower) || hasToken(text)
}

// hasToken reports whether a word in text starts as a well-known kind of token does.
func hasToken(text string) bool {
	// A slash does not end a word, so that a directory such as /opt/ghp_tools is not taken for a token.
	endsWord := func(r rune) bool { return !shell.IsNameRune(r) && r != '-' && r != '/' }
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		if slices.ContainsFunc(TokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) {
			return true
		}
	}
	return false
}

// InSettings reports whether the text of a settings file, in any format, seems to contain a credential. It does if
// any word in it passes [IsName], or if the text passes [IsValue].
func InSettings(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !shell.IsNameRune(r) }) {
		if IsName(word) {
			return true
		}
	}
	return IsValue(text)
}

// HasLogin reports whether text contains a URL with a password. An http or https URL counts even with only a user
// name, because that is often a token.
func HasLogin(text string) bool {
	for {
		before, after, found := strings.Cut(text, "://")
		if !found {
			return false
		}
		authority, _, _ := strings.Cut(after, "/")
		login, _, hasUser := strings.Cut(authority, "@")
		hasPassword := strings.Contains(login, ":")
		isWeb := strings.HasSuffix(before, "http") || strings.HasSuffix(before, "https")
		if hasUser && (hasPassword || isWeb) {
			return true
		}
		text = after
	}
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
