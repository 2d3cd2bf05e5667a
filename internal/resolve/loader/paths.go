package loader

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/shell"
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
		if name, rest, ok = strings.Cut(braced, "}"); ok && shell.IsVariableName(name) {
			return name, rest
		}
	} else if bare, ok := strings.CutPrefix(text, "$"); ok {
		rest = strings.TrimLeftFunc(bare, shell.IsNameRune)
		if name = bare[:len(bare)-len(rest)]; shell.IsVariableName(name) {
			return name, rest
		}
	}
	return "", text
}

// find locates an absolute, expanded path, or every match of its wildcards. A
// folder that cannot be listed is returned with its error.
func (h *host) find(pattern string) []hostfs.Location {
	at := strings.Index(pattern, wildcard)
	if at < 0 {
		return []hostfs.Location{h.Resolve(pattern)}
	}
	dirName, start := filepath.Split(pattern[:at])
	end, rest, _ := strings.Cut(pattern[at:], "/")
	dir := h.Resolve(dirName)
	var names []string
	if dir.Err == nil {
		dir.Reached = dir.Path
		names, dir.Err = h.matchingNames(dir.Path, []string{start + end})
	}
	if dir.IsMissing() {
		return nil
	}
	if dir.Err != nil {
		return []hostfs.Location{dir}
	}
	var found []hostfs.Location
	for _, name := range names {
		for _, match := range h.find(dirName + name + "/" + rest) {
			if !match.IsMissing() {
				found = append(found, match)
			}
		}
	}
	return found
}
