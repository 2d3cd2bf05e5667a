package recorder

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/shell"
)

// Passed looks at the arguments of a program that is executed in dir. Each that may be a path counts as an attempt
// to read it.
func (r *Recorder) Passed(by event.Process, dir string) {
	r.trackCopy(by, dir)
	r.trackSearch(by.Argv())
	r.trackGit(by.Argv(), dir)
	for _, path := range r.pathsIn(by.Argv()) {
		r.Read(by, by.Find(hostfs.Absolute(dir, path)), true)
	}
}

// trackSearch takes the command line of a program that starts. A filter such as grep or sed may belong to the search.
func (r *Recorder) trackSearch(argv []string) {
	if len(argv) > 0 {
		r.endsInSearch = searchesTree(argv) || r.endsInSearch && takesPattern(argv[0])
	}
}

// pathsIn returns whatever in a program's arguments may be a path.
func (r *Recorder) pathsIn(argv []string) []string {
	var paths []string
	pattern := patternIndex(argv)
	for i := 1; i < len(argv); i++ {
		if i == pattern {
			continue
		}
		for _, path := range r.pathsInArgument(argv, i) {
			path = dirBeforeWildcard(path)
			if path != "" && len(path) < unix.PathMax && !strings.Contains(path, "\n") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (r *Recorder) pathsInArgument(argv []string, i int) []string {
	arg, previous := argv[i], argv[i-1]
	option, value, hasValue := strings.Cut(arg, "=")
	switch {
	case isOption(previous) && takesText(previous):
		return nil
	case isCode(argv, i):
		return r.pathsInCode(arg)
	case hasValue && !strings.Contains(option, "/"): // --file=PATH, or curl's name=@PATH
		if takesText(option) {
			return nil
		}
		return []string{r.expandHome(strings.TrimPrefix(value, "@"))}
	case isOption(arg):
		if len(arg) > 2 && arg[2] == '/' { // -I/usr/include
			return []string{arg[2:]}
		}
		return nil
	default:
		path := strings.TrimPrefix(arg, "@")
		path = strings.TrimPrefix(path, "file://")
		return []string{r.expandHome(path)}
	}
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// dirBeforeWildcard cuts a glob down to the directory in which it starts. The shell passes a glob on unchanged if it
// matches nothing, as it does in a hidden directory.
func dirBeforeWildcard(path string) string {
	wildcard := strings.IndexAny(path, "*?")
	if wildcard < 0 {
		return path
	}
	return path[:strings.LastIndexByte(path[:wildcard], '/')+1]
}

// patternIndex returns which argument is the pattern of a program such as grep or git grep, or 0 if none is.
func patternIndex(argv []string) int {
	for i := 1; i < len(argv); i++ {
		arg := argv[i]
		if arg == "-f" || arg == "--file" {
			return 0 // the patterns are in a file
		}
		isNumber := strings.Trim(arg, "0123456789") == "" // as in grep -A 3
		if isOption(arg) || isNumber || arg == "grep" {
			continue
		}
		if takesPattern(argv[0]) || argv[1] == "grep" {
			return i
		}
		return 0
	}
	return 0
}

// isCode reports whether an argument looks like source code in another language than the shell's, as in python -c.
func isCode(argv []string, i int) bool {
	previous := argv[i-1]
	if !isOption(previous) || !strings.ContainsAny(argv[i], `"'({;`) {
		return false
	}
	return takesCode(previous) && !shell.IsShell(argv[0])
}

// pathsInCode returns the string literals that look like paths, and the argument itself in case it is no code.
// It leaves out the likes of "/" and "~", which code more often joins with something than opens.
func (r *Recorder) pathsInCode(code string) []string {
	var paths []string
	for _, literal := range append(quotedPaths(code), code) {
		path := r.expandHome(literal)
		if !r.hints.TooBroad(filepath.Clean(path)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// quotedPaths finds the string literals in source code that start as a path does.
func quotedPaths(code string) []string {
	var paths []string
	for {
		start := strings.IndexAny(code, `"'`)
		if start < 0 {
			return paths
		}
		quote := code[start : start+1]
		literal, rest, _ := strings.Cut(code[start+1:], quote)
		if strings.HasPrefix(literal, "/") || strings.HasPrefix(literal, "~/") || strings.HasPrefix(literal, ".") {
			paths = append(paths, literal)
		}
		code = rest
	}
}

// variablesIn returns what may be names of environment variables in a program's arguments: the operands of printenv,
// and the upper-case words in source code that mentions the environment, as os.environ["NAME"] does.
func variablesIn(argv []string) []string {
	isSeparator := func(c rune) bool { return strings.ContainsRune(" \t\n\"'`.,;()[]{}", c) }
	var names []string
	for i := 1; i < len(argv); i++ {
		switch {
		case filepath.Base(argv[0]) == "printenv":
			names = append(names, argv[i])
		case isCode(argv, i) && strings.Contains(strings.ToLower(argv[i]), "env"):
			for word := range strings.FieldsFuncSeq(argv[i], isSeparator) {
				if word == strings.ToUpper(word) {
					names = append(names, word)
				}
			}
		}
	}
	return names
}

// commandsHome returns the path that ~ has for the command.
func (r *Recorder) commandsHome() string { return r.view.RelocatedPath(r.view.Home) }

func (r *Recorder) expandHome(path string) string { return shell.ExpandHome(path, r.commandsHome()) }
