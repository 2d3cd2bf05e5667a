package addeddirs

import (
	"path/filepath"
	"slices"
	"strings"
)

// A syntax says how an agent's command line adds directories.
type syntax struct {
	flag string
	// takesSeveral is set if the flag takes every argument up to the next flag.
	takesSeveral bool
	// splitsAtCommas is set if one argument can be a list.
	splitsAtCommas bool
	// textFlags take any text, which may look like a flag, and may come from a stranger, as an issue's does.
	textFlags []string
	// movingFlags make the agent change its directory, which leaves open where a relative path starts.
	movingFlags []string
}

func syntaxOf(agent string) (s syntax, isKnown bool) {
	switch agent {
	case "claude":
		return syntax{
			flag: "--add-dir", takesSeveral: true,
			textFlags: []string{
				"--system-prompt", "--append-system-prompt", "--append-subagent-system-prompt", "-n", "--name",
			},
			movingFlags: []string{"-w", "--worktree"},
		}, true
	case "codex":
		return syntax{flag: "--add-dir", movingFlags: []string{"-C", "--cd", "--worktree"}}, true
	case "copilot":
		return syntax{
			flag:        "--add-dir",
			textFlags:   []string{"-p", "--prompt", "-i", "--interactive", "-n", "--name"},
			movingFlags: []string{"-C", "-w", "--worktree"},
		}, true
	case "gemini":
		return syntax{
			flag: "--include-directories", splitsAtCommas: true,
			textFlags:   []string{"-p", "--prompt", "-i", "--prompt-interactive"},
			movingFlags: []string{"-w", "--worktree"},
		}, true
	}
	return syntax{}, false
}

// Named returns the absolute paths that an agent's arguments add. start is the directory in which it was started.
func Named(agent string, args []string, start, home string) (paths []string) {
	s, isKnown := syntaxOf(agent)
	if !isKnown {
		return nil
	}
	values, moves := s.parse(args)
	for _, value := range values {
		// No shell expands the tilde in --add-dir=~/lib, so the agents do.
		if value == "~" || strings.HasPrefix(value, "~/") {
			value = home + value[1:]
		}
		switch {
		case filepath.IsAbs(value):
			paths = append(paths, filepath.Clean(value))
		case value != "" && !moves:
			paths = append(paths, filepath.Join(start, value))
		}
	}
	return paths
}

// parse returns the values of the flag, and whether one of the movingFlags is given.
func (s syntax) parse(args []string) (values []string, moves bool) {
	// pending is the flag that the next argument belongs to, if any.
	pending := ""
	for _, arg := range args {
		switch {
		case slices.Contains(s.textFlags, pending):
			pending = ""
		case arg == "--":
			return values, moves
		case strings.HasPrefix(arg, "-"):
			name, value, hasValue := strings.Cut(arg, "=")
			moves = moves || slices.ContainsFunc(s.movingFlags, func(flag string) bool { return isSpelling(name, flag) })
			pending = name
			if hasValue {
				pending = ""
			}
			if hasValue && name == s.flag {
				values = append(values, s.split(value)...)
			}
		case pending == s.flag:
			values = append(values, s.split(arg)...)
			if !s.takesSeveral {
				pending = ""
			}
		}
	}
	return values, moves
}

// isSpelling reports whether an argument is the flag. A flag of one letter may have its value attached.
func isSpelling(arg, flag string) bool {
	return arg == flag || !strings.HasPrefix(flag, "--") && strings.HasPrefix(arg, flag)
}

func (s syntax) split(value string) []string {
	if !s.splitsAtCommas {
		return []string{value}
	}
	parts := strings.Split(value, ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return parts
}
