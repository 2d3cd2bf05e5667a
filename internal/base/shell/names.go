package shell

import "strings"

// IsNameRune reports whether r may be part of a variable's name: an ASCII letter, a digit or an underscore.
func IsNameRune(r rune) bool {
	isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return isLetter || isDigit(r) || r == '_'
}

// IsVariableName reports whether a shell accepts name for a variable.
func IsVariableName(name string) bool {
	return name != "" && !isDigit(rune(name[0])) && strings.TrimLeftFunc(name, IsNameRune) == ""
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
