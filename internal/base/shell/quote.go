package shell

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Quote quotes text as one word for bash, with nothing in it that could steer a terminal.
func Quote(text string) string {
	if text != "" && strings.TrimFunc(text, func(r rune) bool { return IsNameRune(r) || strings.ContainsRune("-./:@%+,=", r) }) == "" {
		return text
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	quoted := strconv.Quote(text)
	return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}

func IsNameRune(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func IsVariableName(name string) bool {
	return name != "" && strings.TrimLeftFunc(name, IsNameRune) == "" && (name[0] < '0' || name[0] > '9')
}
