package policy

import (
	"slices"
	"strings"
)

var (
	// secretParts give a name away wherever they stand, secretWords only as a whole word.
	secretParts = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "COOKIE"}
	secretWords = []string{"KEY", "KEYS", "PASS", "PWD", "PW", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "PAT", "DSN", "CREDS", "PRIVATE", "SALT"}

	secretPhrases = []string{"private key-----", "authorization:", "bearer ", "password=", "passwd=", "token=", "secret=", "apikey=", "api_key="}
	// tokenPrefixes begin the tokens of well-known services.
	tokenPrefixes = []string{
		"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-", "sk_live_", "AKIA", "AIza", "eyJ",
	}
)

// secretName reports whether a variable's or a setting's name suggests a secret.
func secretName(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(name, part) }) ||
		slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool { return slices.Contains(secretWords, word) })
}

// secretValue reports whether text seems to hold a credential.
func secretValue(text string) bool {
	lower := strings.ToLower(text)
	if slices.ContainsFunc(secretPhrases, func(phrase string) bool { return strings.Contains(lower, phrase) }) || hasLogin(lower) {
		return true
	}
	// A slash does not end a word here, so that no folder's name passes for a token.
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isNameRune(r) && r != '-' && r != '/' }) {
		if slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) {
			return true
		}
	}
	return false
}

// secretSettings reports whether any word of a file suggests a credential.
func secretSettings(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isNameRune(r) }) {
		if secretName(word) {
			return true
		}
	}
	return secretValue(text)
}

// hasLogin finds a URL with a password, or a web address with a user name,
// which is often a token.
func hasLogin(text string) bool {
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
