package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Command is one simple command of a script.
type Command struct {
	// Words are the program and its arguments. They may have [Unknown] parts.
	Words []string
	// IsShells is set if the shell runs the command itself: it is a builtin, or a function that the script defines.
	IsShells bool
}

const builtins = `: . [ alias bg break builtin cd command continue dirs disown echo eval exec exit false fg getopts hash
	jobs kill mapfile popd printf pushd pwd read readarray return set shift shopt source test times trap true type
	ulimit umask unalias unset wait`

// maxNestedScripts bounds how deep [Commands] follows scripts that are handed to eval or to another shell.
const maxNestedScripts = 8

// Commands lists every simple command in a script, whether or not a run would get there. It includes those of the
// scripts that are handed to eval or to another shell, if their text is known.
//
// After an error the list is incomplete, so a caller that enforces rules must refuse the script.
func Commands(script string) ([]Command, error) {
	list := &commandList{runByShell: map[string]bool{}}
	for name := range strings.FieldsSeq(builtins) {
		list.runByShell[name] = true
	}
	list.addScript(script, 0)
	// A function may be defined further down than its use, so this has to wait until the end.
	for i, command := range list.commands {
		list.commands[i].IsShells = list.runByShell[command.Words[0]]
	}
	return list.commands, list.err
}

// A commandList collects the commands of a script and of the scripts inside it.
type commandList struct {
	commands []Command
	// runByShell holds the names of the builtins and of the functions.
	runByShell map[string]bool
	// err is set if any of the scripts could not be read to its end.
	err error
}

// addScript adds the commands of a script that is inside depth others.
func (l *commandList) addScript(script string, depth int) {
	if depth > maxNestedScripts {
		l.err = errors.New("its shells are nested too deep")
		return
	}
	err := Walk(script, nil, Visitor{
		Command:  func(words []string) { l.addCommand(words, depth) },
		Function: func(name string) { l.runByShell[name] = true },
	})
	if err != nil {
		l.err = err
	}
}

func (l *commandList) addCommand(words []string, depth int) {
	// In "exec git push" and "command git push", the command that counts is git.
	for len(words) > 1 && (words[0] == "exec" || words[0] == "command") && !strings.HasPrefix(words[1], "-") {
		words = words[1:]
	}
	l.commands = append(l.commands, Command{Words: words})
	if inner, found := innerScript(words); found && IsKnown(inner) {
		l.addScript(inner, depth+1)
	}
}

// Alone returns the words of a script that is one simple command and nothing else, with nothing to expand.
// The only redirection that it may have is 2>&1.
func Alone(script string) (words []string, isAlone bool) {
	for statement, err := range statements(script) {
		isSecond := words != nil
		if err != nil || isSecond {
			return nil, false
		}
		call, isPlain := plainCall(statement)
		if !isPlain {
			return nil, false
		}
		words = newExpander(nil).words(call.Args)
	}
	return words, words != nil && IsKnown(strings.Join(words, ""))
}

// plainCall returns the command of a statement, if the shell would do no more than run it and wait.
func plainCall(statement *syntax.Stmt) (call *syntax.CallExpr, isPlain bool) {
	if statement.Negated || statement.Background || statement.Coprocess {
		return nil, false
	}
	call, isSimple := statement.Cmd.(*syntax.CallExpr)
	if !isSimple || len(call.Assigns) > 0 {
		return nil, false
	}
	redirectsElsewhere := slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return !joinsStderrToStdout(r)
	})
	return call, !redirectsElsewhere
}

func joinsStderrToStdout(r *syntax.Redirect) bool {
	return r.Op == syntax.DplOut && r.N != nil && r.N.Value == "2" && r.Word.Lit() == "1"
}
