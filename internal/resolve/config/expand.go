package config

import (
	"errors"
	"fmt"
	"strings"

	"cordon/internal/base/shell"
)

// Wildcard takes the place of * in an expanded path. It is a NUL, which no real path holds,
// so a * in the name of the home directory or of the project stays a plain character.
const Wildcard = "\x00"

// AnyDepth takes the place of ** in an expanded path.
const AnyDepth = Wildcard + Wildcard

// These errors say why a variable in a path has no value.
var (
	ErrUnset     = errors.New("is not set")
	ErrUntrusted = errors.New("cannot be used here")
)

// A PathSyntax says which variables are expanded in a path. A leading ~ always is.
type PathSyntax uint8

// The syntaxes of paths.
const (
	// FileSyntax expands every variable.
	FileSyntax PathSyntax = iota
	// FlagSyntax expands a variable only at the start, because the shell has had its turn.
	FlagSyntax
	// UntrustedSyntax expands only $HOME, so that an untrusted file cannot have a secret printed in a message.
	UntrustedSyntax
	// GrantSyntax is that of a stored grant, whose path is real already. Such a path is never expanded.
	GrantSyntax
)

// Expand replaces ~ and variables by their values, and each * by [Wildcard]. The result may be a relative path.
func (h *Host) Expand(text string, syntax PathSyntax) (string, error) {
	if strings.Contains(text, "**") {
		return "", errors.New("** works only in fs.hide, fs.protect and fs.prune; a * matches within one name")
	}
	return h.ExpandAtAnyDepth(text, syntax)
}

// ExpandAtAnyDepth is [Host.Expand] for a key whose paths may have **, which becomes [AnyDepth].
func (h *Host) ExpandAtAnyDepth(text string, syntax PathSyntax) (string, error) {
	var out strings.Builder
	rest, startsAtHome := strings.CutPrefix(text, "~")
	if startsAtHome {
		if rest != "" && rest[0] != '/' {
			return "", errors.New("~ stands only for your own home, as in ~/data")
		}
		out.WriteString(h.HomeName)
	}
	for rest != "" {
		name, afterVariable := CutVariable(rest)
		isVariable := name != "" && (syntax != FlagSyntax || rest == text)
		switch {
		case rest[0] == '*':
			out.WriteString(Wildcard)
			rest = rest[1:]
		case strings.HasPrefix(rest, "$$") && syntax != FlagSyntax:
			out.WriteByte('$')
			rest = rest[2:]
		case !isVariable:
			out.WriteByte(rest[0])
			rest = rest[1:]
		case syntax == UntrustedSyntax && name != "HOME":
			return "", fmt.Errorf("$%s %w", name, ErrUntrusted)
		case h.Env[name] == "":
			return "", fmt.Errorf("$%s %w", name, ErrUnset)
		default:
			out.WriteString(h.Env[name])
			rest = afterVariable
		}
	}
	return out.String(), nil
}

// CutVariable splits $NAME or ${NAME} off the start of text. If there is none, name is empty.
func CutVariable(text string) (name, rest string) {
	if braced, ok := strings.CutPrefix(text, "${"); ok {
		name, rest, isClosed := strings.Cut(braced, "}")
		if isClosed && shell.IsVariableName(name) {
			return name, rest
		}
	} else if bare, ok := strings.CutPrefix(text, "$"); ok {
		rest := strings.TrimLeftFunc(bare, shell.IsNameRune)
		if name := bare[:len(bare)-len(rest)]; shell.IsVariableName(name) {
			return name, rest
		}
	}
	return "", text
}
