package mask

import (
	"strings"

	"cordon/internal/base/secret"
)

// Marker is part of every placeholder.
const Marker = "hidden-by-cordon"

const (
	// plainPlaceholder has 32 characters, which passes for a minimum length and for an AES-256 key.
	plainPlaceholder = Marker + "-not-a-real-text"
	hostPlaceholder  = Marker + ".placeholder.invalid"
	emailPlaceholder = Marker + "@placeholder.invalid"
)

// HasPlaceholder reports whether text seems to come from a masked copy.
func HasPlaceholder(text string) bool { return strings.Contains(text, Marker) }

// TokenPrefix starts the placeholder token of a credential. The rest of it comes from [crypto/rand.Text].
const TokenPrefix = "cordon_"

const tokenLength = len(TokenPrefix) + 26

func startsToken(text string) bool {
	const base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	return len(text) >= tokenLength && strings.HasPrefix(text, TokenPrefix) &&
		strings.Trim(text[len(TokenPrefix):tokenLength], base32) == ""
}

// CountPlaceholders counts the markers in text, and the placeholder tokens of any run.
func CountPlaceholders(text string) int {
	count := strings.Count(text, Marker)
	for i := strings.Index(text, TokenPrefix); i >= 0; i = strings.Index(text, TokenPrefix) {
		if startsToken(text[i:]) {
			count++
		}
		text = text[i+1:]
	}
	return count
}

// valueSpan returns the span of a value that starts at start, and lies within the quotes given.
//
// A value is taken for a placeholder only if it is its own placeholder. That makes a masked copy an ordinary file,
// and gives nothing away when a secret contains the marker.
func valueSpan(key, value string, start int, quote string) span {
	s := span{Setting: Setting{key, value}, start: start, end: start + len(value), isLive: true}
	s.placeholder = placeholderFor(value)
	if quote == `"` {
		s.placeholder = strings.ReplaceAll(s.placeholder, `"`, `\"`)
	}
	s.isHarmless = value == s.placeholder || secret.IsHarmless(key, value)
	return s
}

// placeholderFor returns a placeholder of the same kind as value. A number gets text, since a program would act on a
// false number without a complaint.
func placeholderFor(value string) string {
	if u, ok := secret.SplitURL(value); ok {
		return urlPlaceholder(u)
	}
	value = strings.TrimSpace(value)
	user, domain, _ := strings.Cut(value, "@")
	switch {
	case strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") && strings.Contains(value, ":"):
		return `{"` + plainPlaceholder + `":true}`
	case strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]"):
		return `["` + plainPlaceholder + `"]`
	case user != "" && strings.Contains(domain, ".") && !strings.ContainsAny(value, ":/"+whitespace):
		return emailPlaceholder
	}
	return plainPlaceholder
}

// urlPlaceholder keeps the address of a local server, so that its refusal of the login tells what is wrong.
func urlPlaceholder(u secret.URL) string {
	start := u.Scheme + "://"
	if u.Login != "" {
		start += Marker + ":" + Marker + "@"
	}
	// Without a login, what looks like a port may be the start of a password that has a slash in it.
	hasLostLogin := u.Login == "" && strings.Contains(u.Path+u.Query, "@")
	switch {
	case !secret.IsLocalHost(u.Host) || hasLostLogin:
		if u.Path != "" {
			return start + hostPlaceholder + "/" + Marker
		}
		return start + hostPlaceholder
	case u.Login != "" && u.HasPlainPath():
		return start + u.Host + u.Path
	}
	return start + u.Host + "/" + plainPlaceholder
}
