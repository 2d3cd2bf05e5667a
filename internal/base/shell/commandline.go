package shell

import (
	"path/filepath"
	"strings"
)

// IsShell reports whether a program is a shell whose scripts can be parsed as bash.
func IsShell(program string) bool {
	switch filepath.Base(program) {
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "mksh":
		return true
	}
	return false
}

// Of returns the script of a command line such as bash -ec SCRIPT. found is false for any other command line.
func Of(argv []string) (script string, found bool) {
	if len(argv) == 0 || !IsShell(argv[0]) {
		return "", false
	}
	hasOptionC := false
	for i := 1; i < len(argv); i++ {
		word := argv[i]
		if strings.HasPrefix(word, "--") {
			continue
		}
		isShortOptions := len(word) > 1 && (word[0] == '-' || word[0] == '+')
		if !isShortOptions {
			return word, hasOptionC
		}
		if strings.Contains(word, "c") {
			hasOptionC = true
		}
		// Each o or O takes the next word as its value, as in -o pipefail.
		i += strings.Count(strings.ToLower(word), "o")
	}
	return "", false
}

// innerScript returns the script that a command hands to eval or to a shell's option -c.
func innerScript(words []string) (script string, found bool) {
	if words[0] == "eval" {
		return strings.Join(words[1:], " "), true
	}
	return Of(words)
}
