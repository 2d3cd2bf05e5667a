package mask

import (
	"strings"

	"cordon/internal/base/secret"
	"cordon/policies"
)

// A head is the part of a setting before its value.
type head struct {
	key                                string
	keyStart, separatorEnd, valueStart int
	// isAssignment is true if the separator is =, and false if it is a colon.
	isAssignment bool
}

// headAt parses the head of a setting in the line from start to end.
func (s *lineScanner) headAt(start, end int) (h head, ok bool) {
	text := s.text[:end]
	signs := "_.-"
	switch s.format {
	case Dotenv:
		if word := wordAt(text, start, signs); word == "export" && skip(text, start+len(word), blanks) > start+len(word) {
			start = skip(text, start+len(word), blanks)
		}
	case Npmrc:
		signs += "@/:[]"
	case YAML:
		if strings.HasPrefix(text[start:], "- ") {
			start = skip(text, start+1, blanks)
		}
	default:
	}
	h.keyStart = start
	h.key = wordAt(text, start, signs)
	keyEnd := start + len(h.key)
	if h.key == "" && start < end && isQuote(text[start]) {
		h.key = wordAt(text, start+1, signs+"@/:*")
		keyEnd = start + 1 + len(h.key)
		if !strings.HasPrefix(text[keyEnd:], text[start:start+1]) {
			return head{}, false
		}
		keyEnd++
	}
	separator := skip(text, keyEnd, blanks)
	if h.key == "" || separator == end {
		return head{}, false
	}
	h.separatorEnd = separator + 1
	h.valueStart = skip(text, h.separatorEnd, blanks)
	h.isAssignment = text[separator] == '='
	if h.isAssignment {
		return h, s.format != YAML
	}
	// Some loaders of .env take NAME: value. In lower case, that is more likely a note of a user and a password.
	isSpaced := h.valueStart > h.separatorEnd || h.valueStart == end
	takesColon := s.format == INI || isSpaced && (s.format == YAML || h.key == strings.ToUpper(h.key))
	return h, text[separator] == ':' && takesColon
}

// isKey tells a key from a piece of a secret that has an = in it, such as the last line of some base64.
func (s *lineScanner) isKey(h head, value string) bool {
	isPadded := h.isAssignment && strings.Trim(value, `="'`) == "" && value != `""` && value != `''`
	isBase64 := isPadded && (value != "" || s.followsFragment && (len(h.key)+1)%4 == 0 && !strings.Contains(h.key, "_"))
	return !isBase64 && isPlainKey(h.key)
}

// isPlainKey reports whether a key is safe to show. npm's may start with a registry's URL, which may have a token.
func isPlainKey(key string) bool {
	if !strings.Contains(key, "//") {
		return isMadeOf(key, "_.-@/:[]* ") && secret.IsPlain(key)
	}
	url, name := key, ""
	if i := strings.LastIndex(key, ":"); i >= 0 && isMadeOf(key[i+1:], "_-") {
		url, name = key[:i], key[i+1:]
	}
	if strings.HasPrefix(url, "//") {
		url = "https:" + url
	}
	return secret.IsPlainURL(url) && secret.IsPlain(name)
}

// isBareLine reports whether line is harmless although it sets no value: "export NAME", "[section]" or npm's "flag".
func (s *lineScanner) isBareLine(line string) bool {
	switch s.format {
	case Dotenv:
		name, ok := strings.CutPrefix(line, "export ")
		return ok && isMadeOf(name, "_") && name == strings.ToUpper(name) && secret.IsPlain(name)
	case INI:
		return line[0] == '[' && line[len(line)-1] == ']' && isMadeOf(line, "[]_.-") && secret.IsPlain(line)
	case Npmrc:
		return isMadeOf(line, "-") && strings.Contains(line, "-") && isToolSetting(line, line)
	default:
		return false
	}
}

// isToolSetting reports whether a package manager needs this setting, and its value has no room for a credential.
func isToolSetting(key, value string) bool {
	name := key[strings.LastIndexAny(key, ".:")+1:]
	if _, ok := firstMatch(policies.SecretFiles.Content.ToolKeys, bareName(name)); !ok || secret.SuggestsSecret(name) {
		return false
	}
	if strings.Contains(value, "://") {
		return secret.IsPlainURL(value)
	}
	hasLogin := strings.Contains(value, ":") && strings.Contains(value, "@")
	return !hasLogin && !secret.InSettings(value) && secret.IsPlain(value)
}
