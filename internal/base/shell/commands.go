package shell

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word for what only the shell can work out. No argument can hold it.
const Unknown = "\x00"

// A Command is a simple one.
type Command struct {
	Words []string
	// IsShells is set for a builtin, and for a function that the script defines.
	IsShells bool
}

// IsShell reports whether a program's scripts can be read as bash.
func IsShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "ash", "mksh"}, filepath.Base(program))
}

// Of returns the script of a command line such as bash -ec SCRIPT.
func Of(argv []string) (string, bool) {
	takesScript := false
	for i := 1; i < len(argv) && IsShell(argv[0]); i++ {
		switch word := argv[i]; {
		case strings.HasPrefix(word, "--"):
		case len(word) > 1 && (word[0] == '-' || word[0] == '+'):
			takesScript = takesScript || strings.Contains(word, "c")
			i += strings.Count(strings.ToLower(word), "o") // as in -o pipefail
		default:
			return word, takesScript
		}
	}
	return "", false
}

const builtins = `: . [ alias bg break builtin cd command continue dirs disown echo eval exec exit false fg getopts hash jobs kill mapfile
	popd printf pushd pwd read readarray return set shift shopt source test times trap true type ulimit umask unalias unset wait`

// Commands lists all in a script, wherever they stand, and in the scripts that it plainly hands to eval or a shell.
func Commands(text string) ([]Command, error) {
	r := &reader{own: map[string]bool{}}
	for name := range strings.FieldsSeq(builtins) {
		r.own[name] = true
	}
	r.read(text, 0)
	for i, c := range r.commands {
		r.commands[i].IsShells = r.own[c.Words[0]]
	}
	return r.commands, r.err
}

type reader struct {
	commands []Command
	own      map[string]bool
	err      error
}

func (r *reader) read(text string, shellsAround int) {
	const mostShells = 8
	if shellsAround > mostShells {
		r.err = errors.New("its shells are nested too deep")
		return
	}
	for statement, err := range Statements(text) {
		if err != nil {
			r.err = err
			return
		}
		syntax.Walk(statement, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.FuncDecl:
				if n.Name != nil {
					r.own[n.Name.Value] = true
				}
			case *syntax.CallExpr:
				r.add(wordsOf(n), shellsAround)
			}
			return true
		})
	}
}

func (r *reader) add(words []string, shellsAround int) {
	for len(words) > 1 && (words[0] == "exec" || words[0] == "command") && !strings.HasPrefix(words[1], "-") {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	r.commands = append(r.commands, Command{Words: words})
	inner, hasInner := Of(words)
	if words[0] == "eval" {
		inner, hasInner = strings.Join(words[1:], " "), true
	}
	if hasInner && !strings.Contains(inner, Unknown) {
		r.read(inner, shellsAround+1)
	}
}

func wordsOf(call *syntax.CallExpr) (words []string) {
	for _, word := range call.Args {
		split := &syntax.Word{Parts: slices.Clone(word.Parts)} // a walk cannot take the result
		syntax.SplitBraces(split)
		words = append(words, textOf(split.Parts, false))
	}
	return words
}

func textOf(parts []syntax.WordPart, isQuoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(p.Value, isQuoted))
		case *syntax.DblQuoted:
			text.WriteString(textOf(p.Parts, true))
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				return Unknown
			}
			text.WriteString(p.Value)
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}

func unescape(literal string, isQuoted bool) string {
	var text strings.Builder
	for i := 0; i < len(literal); i++ {
		switch c := literal[i]; {
		case c == '\\' && i+1 < len(literal) && (!isQuoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0):
			i++
			text.WriteByte(literal[i])
		case !isQuoted && (c == '*' || c == '?' || c == '[' && literal != "[" || c == '~' && (i == 0 || literal[i-1] == '=')):
			text.WriteString(Unknown)
		default:
			text.WriteByte(c)
		}
	}
	return text.String()
}

// Alone returns the words of a script that is one simple command and nothing else, with nothing to expand. It may join stderr to stdout.
func Alone(text string) (words []string, isAlone bool) {
	for statement, err := range Statements(text) {
		if err != nil || words != nil || statement.Negated || statement.Background || statement.Coprocess {
			return nil, false
		}
		call, isSimple := statement.Cmd.(*syntax.CallExpr)
		if !isSimple || len(call.Assigns) > 0 || slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
			return r.Op != syntax.DplOut || r.N == nil || r.N.Value != "2" || r.Word.Lit() != "1"
		}) {
			return nil, false
		}
		words = wordsOf(call)
	}
	return words, words != nil && !strings.Contains(strings.Join(words, ""), Unknown)
}
