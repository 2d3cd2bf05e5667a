package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"
)

// An unfinished rebase keeps a list of its remaining steps, and "git rebase --continue" runs the exec lines in that.
// The host gets those that a command has written in a disabled form, from which the command's version can be restored.

const (
	// RebaseDir is the entry of a git directory that holds the state of an unfinished rebase.
	RebaseDir = "rebase-merge"
	// RebaseList is the list in it.
	RebaseList = "git-rebase-todo"
	// rebaseStrategy holds NAME for the program git-merge-NAME. With a slash in it, that is a path in the checkout.
	rebaseStrategy = "strategy"
	// sequencerDir is RebaseDir for a cherry-pick or a revert of several commits. sequencerOptions, a config file in it,
	// has the strategy.
	sequencerDir     = "sequencer"
	sequencerOptions = "opts"

	// commentMark makes a line a comment for git, unless the user has chosen another character for comments.
	commentMark = "# only inside cordon: "
	// shellMark makes it one for the shell.
	shellMark = "exec " + commentMark
)

// IsRebaseFile reports whether path is one of the files of a rebase that can name a program. It goes by the name alone,
// because the directory above can be made a git directory afterwards. A cherry-pick's options count as one.
func IsRebaseFile(path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if name == sequencerOptions {
		return isSequencerDir(dir)
	}
	return (name == RebaseList || name == rebaseStrategy) && filepath.Base(dir) == RebaseDir
}

// IsRebaseDir reports whether path is a directory that holds files of [IsRebaseFile].
func IsRebaseDir(path string) bool { return filepath.Base(path) == RebaseDir || isSequencerDir(path) }

// isSequencerDir looks at the directories above too, since source code may have a directory of that name.
func isSequencerDir(path string) bool {
	return filepath.Base(path) == sequencerDir && strings.Contains(path, DotGit+"/")
}

// newStrategyPaths returns the strategies in a sequencer's options that are paths, and that the host's text lacks.
func newStrategyPaths(onHost, written string) (paths []string) {
	const key = "options.strategy"
	entries, isExact := ParseConfig(written)
	if !isExact && written != onHost {
		return []string{written} // git may find any strategy in it.
	}
	for _, value := range ValuesOf(entries)[key] {
		if strings.Contains(value, "/") && !slices.Contains(ConfigValues(onHost)[key], value) {
			paths = append(paths, value)
		}
	}
	return paths
}

// runsProgram reports whether a line of the rebase's file at path does. No other step starts as exec and x do.
func runsProgram(path, line string) bool {
	if filepath.Base(path) == rebaseStrategy {
		return strings.Contains(line, "/")
	}
	line = strings.TrimSpace(line)
	return (strings.HasPrefix(line, "exec") || strings.HasPrefix(line, "x")) && !strings.HasPrefix(line, shellMark)
}

// IsRebaseList tells the list of steps from the other files of [IsRebaseFile].
func IsRebaseList(path string) bool { return filepath.Base(path) == RebaseList }

// DisableSteps returns the text that a command has written to a rebase's file, with each line disabled that runs a
// program and that the host's text does not have. disabled has those lines. settings are the repository's.
func DisableSteps(path, onHost, written string, settings func() []Entry) (text string, disabled []string) {
	if filepath.Base(path) == sequencerOptions {
		return written, newStrategyPaths(onHost, written) // Only a list can have a line disabled, so the text is refused.
	}
	usersOwn := map[string]int{}
	for line := range strings.Lines(onHost) {
		usersOwn[strings.TrimSpace(line)]++
	}
	var out strings.Builder
	mark := ""
	for line := range strings.Lines(written) {
		step := strings.TrimSpace(line)
		usersOwn[step]--
		if runsProgram(path, line) && usersOwn[step] < 0 {
			if mark == "" {
				mark = markFor(settings())
			}
			out.WriteString(mark)
			disabled = append(disabled, step)
		}
		out.WriteString(line)
	}
	return out.String(), disabled
}

func markFor(settings []Entry) string {
	setsComments := func(e Entry) bool { return e.Key() == "core.commentchar" || e.Key() == "core.commentstring" }
	if slices.ContainsFunc(settings, setsComments) {
		return shellMark
	}
	return commentMark
}

// EnableSteps undoes [DisableSteps].
func EnableSteps(onHost string) (text string, enabled []string) {
	var out strings.Builder
	for line := range strings.Lines(onHost) {
		step, isDisabled := strings.CutPrefix(line, shellMark)
		if !isDisabled {
			step, isDisabled = strings.CutPrefix(line, commentMark)
		}
		if isDisabled {
			enabled = append(enabled, strings.TrimSpace(step))
		}
		out.WriteString(step)
	}
	return out.String(), enabled
}

// AsksForExec reports whether a command line is that of git rebase with -x or --exec.
func AsksForExec(argv []string) bool {
	start := slices.Index(argv, "rebase")
	return start >= 0 && slices.ContainsFunc(argv[start+1:], func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(name, "--") {
			return name == "--ex" || name == "--exe" || name == "--exec" // git takes any unambiguous start.
		}
		// Short options without a value may come before the x.
		letters, isOption := strings.CutPrefix(arg, "-")
		return isOption && strings.HasPrefix(strings.TrimLeft(letters, "iqvfmnk"), "x")
	})
}
