package secret

import (
	"slices"
	"strings"

	"cordon/internal/base/shell"
)

var (
	// NameParts give a name away wherever they stand, secretWords only as a whole word.
	NameParts = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "COOKIE"}
	NameWords = []string{"KEY", "KEYS", "PASS", "PWD", "PW", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "PAT", "DSN", "CREDS", "PRIVATE", "SALT"}

	secretPhrases = []string{"private key-----", "authorization:", "bearer ", "password=", "passwd=", "token=", "secret=", "apikey=", "api_key="}
	// TokenPrefixes begin the tokens of well-known services.
	TokenPrefixes = []string{
		"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-", "sk_live_", "AKIA", "AIza", "eyJ",
	}
)

// IsName reports whether a variable's or a setting's name suggests a secret.
func IsName(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(NameParts, func(part string) bool { return strings.Contains(name, part) }) ||
		slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool { return slices.Contains(NameWords, word) })
}

// IsValue reports whether text seems to hold a credential.
func IsValue(text string) bool {
	lower := strings.ToLower(text)
	if slices.ContainsFunc(secretPhrases, func(phrase string) bool { return strings.Contains(lower, phrase) }) || HasLogin(lower) {
		return true
	}
	// A slash does not end a word here, so that no folder's name passes for a token.
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !shell.IsNameRune(r) && r != '-' && r != '/' }) {
		if slices.ContainsFunc(TokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) {
			return true
		}
	}
	return false
}

// InSettings reports whether any word of a file suggests a credential.
func InSettings(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !shell.IsNameRune(r) }) {
		if IsName(word) {
			return true
		}
	}
	return IsValue(text)
}

// HasLogin finds a URL with a password, or a web address with a user name,
// which is often a token.
func HasLogin(text string) bool {
	for {
		scheme, rest, found := strings.Cut(text, "://")
		if !found {
			return false
		}
		authority, _, _ := strings.Cut(rest, "/")
		login, _, hasUser := strings.Cut(authority, "@")
		if hasUser && (strings.Contains(login, ":") || strings.HasSuffix(strings.TrimSuffix(scheme, "s"), "http")) {
			return true
		}
		text = rest
	}
}
