package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// In an expanded path a wildcard is a NUL, which no real path holds. A * in the
// name of the home or the project thus stays a plain character.
const wildcard = "\x00"

// Why a variable in a path has no value.
var (
	errUnset     = errors.New("is not set")
	errUntrusted = errors.New("cannot be used here")
)

// pathSyntax says how much of a path is expanded.
type pathSyntax uint8

const (
	fileSyntax      pathSyntax = iota // ~, and variables anywhere
	flagSyntax                        // ~ or a variable at the start; the shell has done the rest
	untrustedSyntax                   // ~ and $HOME, so that an untrusted file learns no secret
)

// expand replaces ~, variables and wildcards. The result may be relative.
func (h *host) expand(text string, syntax pathSyntax) (string, error) {
	if strings.Contains(text, "**") {
		return "", errors.New("** would mean searching a whole tree at every start; a * matches within one name")
	}
	var out strings.Builder
	rest := text
	if after, ok := strings.CutPrefix(text, "~"); ok {
		if after != "" && after[0] != '/' {
			return "", errors.New("~ stands only for your own home, as in ~/data")
		}
		out.WriteString(h.homeName)
		rest = after
	}
	for rest != "" {
		name, after := cutVariable(rest)
		switch {
		case rest[0] == '*':
			out.WriteString(wildcard)
			after = rest[1:]
		case strings.HasPrefix(rest, "$$") && syntax != flagSyntax:
			out.WriteByte('$')
			after = rest[2:]
		case name == "" || syntax == flagSyntax && rest != text:
			out.WriteByte(rest[0])
			after = rest[1:]
		case syntax == untrustedSyntax && name != "HOME":
			return "", fmt.Errorf("$%s %w", name, errUntrusted)
		case h.env[name] == "":
			return "", fmt.Errorf("$%s %w", name, errUnset)
		default:
			out.WriteString(h.env[name])
		}
		rest = after
	}
	return out.String(), nil
}

// cutVariable splits $NAME or ${NAME} off the start of text, if it is there.
func cutVariable(text string) (name, rest string) {
	if braced, ok := strings.CutPrefix(text, "${"); ok {
		if name, rest, ok = strings.Cut(braced, "}"); ok && isVariableName(name) {
			return name, rest
		}
	} else if bare, ok := strings.CutPrefix(text, "$"); ok {
		rest = strings.TrimLeftFunc(bare, isNameRune)
		if name = bare[:len(bare)-len(rest)]; isVariableName(name) {
			return name, rest
		}
	}
	return "", text
}

func isNameRune(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isVariableName(name string) bool {
	return name != "" && strings.TrimLeftFunc(name, isNameRune) == "" && (name[0] < '0' || name[0] > '9')
}

// find locates an absolute, expanded path, or every match of its wildcards. A
// folder that cannot be listed is returned with its error.
func (h *host) find(pattern string) []location {
	at := strings.Index(pattern, wildcard)
	if at < 0 {
		return []location{h.locate(pattern)}
	}
	dirName, start := filepath.Split(pattern[:at])
	end, rest, _ := strings.Cut(pattern[at:], "/")
	dir := h.locate(dirName)
	var names []string
	if dir.err == nil {
		dir.reached = dir.path
		names, dir.err = h.matchingNames(dir.path, []string{start + end})
	}
	if dir.missing() {
		return nil
	}
	if dir.err != nil {
		return []location{dir}
	}
	var found []location
	for _, name := range names {
		for _, match := range h.find(dirName + name + "/" + rest) {
			if !match.missing() {
				found = append(found, match)
			}
		}
	}
	return found
}

// matches reports whether name fits pattern, in which star stands for any text.
func matches(pattern, star, name string) bool {
	prefix, pattern, wild := strings.Cut(pattern, star)
	name, ok := strings.CutPrefix(name, prefix)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		var part string
		if part, pattern, wild = strings.Cut(pattern, star); !wild {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
}
