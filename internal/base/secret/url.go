package secret

import (
	"net/netip"
	"strings"
)

// A URL holds the parts of a URL as they are written. Package net/url rejects many that people put in settings, such
// as those with ${PORT}, or with a slash in the password.
type URL struct {
	Scheme string
	// Login is all that comes before the last @.
	Login string
	// Host includes the port.
	Host string
	Path string
	// Query includes the fragment, and the ? or # that starts it.
	Query string
}

// SplitURL splits text, if it starts with something that looks like a scheme and "://".
func SplitURL(text string) (URL, bool) {
	scheme, rest, ok := strings.Cut(text, "://")
	isSchemeRune := func(r rune) bool { return isLower(r) || isDigit(r) || strings.ContainsRune("+-:", r) }
	if !ok || !consistsOf(scheme, isSchemeRune) || !isLower(rune(scheme[0])) || !IsPlain(scheme) {
		return URL{}, false
	}
	u := URL{Scheme: scheme}
	// In https://host/@scope, the @ starts a name.
	if at := strings.LastIndex(rest, "@"); at > 0 && rest[at-1] != '/' {
		u.Login, rest = rest[:at], rest[at+1:]
	}
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		rest, u.Query = rest[:i], rest[i:]
	}
	if i := strings.Index(rest, "/"); i >= 0 {
		rest, u.Path = rest[:i], rest[i:]
	}
	u.Host = rest
	return u, true
}

// HasPlainPath reports whether nothing in the path looks like a token.
func (u URL) HasPlainPath() bool { return isPlainPath(u.Path) }

func isPlainPath(path string) bool {
	if path == "" {
		return true
	}
	isPathRune := func(r rune) bool { return isLetter(r) || isDigit(r) || strings.ContainsRune("/._-@", r) }
	if path[0] != '/' || !consistsOf(path, isPathRune) {
		return false
	}
	return all(strings.Split(path, "/"), func(segment string) bool {
		// The number of a project on a forge is longer than a plain number.
		const longestID = 9
		if len(segment) <= longestID && consistsOf(segment, isDigit) {
			return true
		}
		isWord := func(word string) bool { return len(word) <= 4 || isPronounceable(strings.TrimRight(word, digits)) }
		words := strings.FieldsFunc(segment, isNotAlphanumeric)
		return IsPlain(segment) && len(words) <= 4 && all(words, isWord)
	})
}

// IsLocalHost reports whether text names this machine, with or without a port. A common word with a port counts too,
// since redis:6379 is how one container names another.
func IsLocalHost(text string) bool {
	host, port, hasPort := text, "", false
	if i := strings.LastIndex(text, ":"); i >= 0 && !strings.HasSuffix(text, "]") && !strings.HasPrefix(text, "::") {
		host, port, hasPort = text[:i], text[i+1:], true
	}
	if hasPort && !isPort(port) && !isReference(port) {
		return false
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.Zone() == "" && (address.IsLoopback() || address.IsUnspecified())
	}
	if name, ok := strings.CutSuffix(host, ".localhost"); ok {
		return name == "" || isProseWord(name)
	}
	// In admin:1234 the number is more likely a password.
	isService := hasPort && commonValues.has(host) && !proseWarnings.has(host)
	return host == "localhost" || host == "host.docker.internal" || isService
}

func isPort(text string) bool { return len(text) <= 5 && consistsOf(text, isDigit) }

// isLocalURL accepts a URL on this machine that has no password, no query and no token in its path.
func isLocalURL(value string) bool {
	if path, ok := strings.CutPrefix(value, "file:."); ok {
		return isPlainPath(path)
	}
	u, ok := SplitURL(value)
	if !ok || u.Query != "" || !u.HasPlainPath() {
		return false
	}
	if u.Login != "" && (!commonValues.has(u.Login) || HasLogin(value)) {
		return false
	}
	return IsLocalHost(u.Host) || u.Host == "" && strings.HasPrefix(u.Scheme, "sqlite")
}

// IsPlainURL reports whether text is the URL of a web page or a registry, with no login, query or token.
func IsPlainURL(text string) bool {
	u, ok := SplitURL(text)
	isWeb := ok && (u.Scheme == "https" || u.Scheme == "http")
	return isWeb && u.Login == "" && u.Query == "" && u.HasPlainPath() && IsPlainHost(u.Host)
}

// IsPlainHost reports whether text is a host name with no token in it, with or without a port.
func IsPlainHost(text string) bool {
	host, port, hasPort := strings.Cut(text, ":")
	isHostRune := func(r rune) bool { return isLetter(r) || isDigit(r) || r == '.' || r == '-' }
	if !consistsOf(host, isHostRune) || hasPort && !isPort(port) {
		return false
	}
	// The name of a cloud's registry has the number of the account in it.
	const longestID = 12
	return all(strings.FieldsFunc(host, isNotAlphanumeric), func(word string) bool {
		return isPlainWord(word) || len(word) <= longestID && consistsOf(word, isDigit)
	})
}
