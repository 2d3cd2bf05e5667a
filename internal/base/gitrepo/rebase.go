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

	// commentMark makes a line a comment for git, unless the user has chosen another character for comments.
	commentMark = "# only inside cordon: "
	// shellMark makes it one for the shell.
	shellMark = "exec " + commentMark
)

// IsRebaseFile reports whether path is one of the files of a rebase that can name a program. It goes by the name alone,
// because the directory above can be made a git directory afterwards.
func IsRebaseFile(path string) bool {
	name := filepath.Base(path)
	return (name == RebaseList || name == rebaseStrategy) && filepath.Base(filepath.Dir(path)) == RebaseDir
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
