package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"cordon/internal/base/shell"
)

const (
	maxDepth, maxShells = shell.MaxDepth, 3
	// A short script can expand without end. So there is a bound on the bytes that are
	// parsed or made, in all of which looking up one path counts as a hundred.
	maxEffort, effortOfAPath = 1 << 20, 100
)

// afford takes effort from what the caller's command line may cost, if that much is left.
func (l *Recorder) afford(effort int) bool {
	l.effort += effort
	return l.effort <= maxEffort
}

// A scriptReader finds the paths and variables that a script uses, as opposed to
// those in its comments and its text.
type scriptReader struct {
	*Recorder
	shell planned
	// dir is the working directory, or empty once the script may have left it.
	dir string
	// depth counts the shells around it, and nesting the nodes around the present one.
	depth, nesting int
	// own holds the variables that the script sets, with the value if that is plain.
	own map[string]string
}

func (l *Recorder) readScript(program, text, dir string, depth int) {
	if depth >= maxShells || !l.afford(len(text)) {
		return
	}
	// Of a script that does not parse, the shell runs the lines before the mistake.
	r := &scriptReader{Recorder: l, shell: planned{l.spec, []string{program}}, dir: dir, depth: depth, own: map[string]string{}}
	for statement, err := range shell.Statements(text) {
		if err != nil {
			return
		}
		r.walk(statement)
	}
}

func (r *scriptReader) walk(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		if node == nil {
			r.nesting--
		} else if r.nesting < maxDepth && r.visit(node) {
			r.nesting++
			return true
		}
		return false
	})
}

func (r *scriptReader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Assign:
		if n.Name == nil {
			return true
		}
		if n.Value != nil {
			r.walk(n.Value) // first, for X=$X:more
		}
		if !n.Naked {
			r.own[n.Name.Value] = r.expand(n.Value)
		}
		return n.Value == nil
	case *syntax.WordIter:
		r.own[n.Name.Value] = ""
	case *syntax.ParamExp:
		if n.Param != nil {
			if _, own := r.own[n.Param.Value]; !own {
				r.mentionVariable(r.shell, n.Param.Value)
			}
		}
	case *syntax.Redirect:
		if path := r.expand(n.Word); path != "" && n.Hdoc == nil && n.Op != syntax.WordHdoc && n.Op != syntax.DplIn && n.Op != syntax.DplOut {
			r.name(r.shell, r.dir, path, n.Op != syntax.RdrIn)
		}
	case *syntax.UnaryTest:
		if word, ok := n.X.(*syntax.Word); ok && n.Op != syntax.TsEmpStr && n.Op != syntax.TsNempStr {
			r.readCommand([]string{"test", r.expand(word)}, r.dir, r.depth+1)
		}
	case *syntax.CallExpr:
		r.call(n)
	}
	return true
}

func (r *scriptReader) call(n *syntax.CallExpr) {
	if len(n.Args) == 0 {
		return
	}
	argv := make([]string, len(n.Args))
	for i, word := range n.Args {
		argv[i] = r.expand(word)
	}
	if strings.Contains(argv[0], "/") {
		r.name(r.shell, r.dir, argv[0], false)
	}
	if slices.Contains([]string{".", "source"}, argv[0]) {
		argv[0] = filepath.Base(r.shell.argv[0])
	}
	if argv[0] == "eval" { // as Claude Code runs each command
		argv = []string{r.shell.argv[0], "-c", strings.Join(argv[1:], " ")}
	}
	r.readCommand(argv, r.dir, r.depth+1)
	switch argv[0] {
	case "cd", "pushd", "popd":
		r.dir = ""
	case "read", "unset", "getopts":
		for _, name := range argv[1:] {
			r.own[name] = ""
		}
	}
}

// expand returns what a word stands for, or "" if only running the script can tell.
func (r *scriptReader) expand(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	text, known := r.expandParts(word.Parts)
	if !known {
		return ""
	}
	if _, bare := word.Parts[0].(*syntax.Lit); bare {
		return r.expandHome(text)
	}
	return text
}

func (r *scriptReader) expandParts(parts []syntax.WordPart) (text string, known bool) {
	for _, part := range parts {
		var more string
		switch p := part.(type) {
		case *syntax.Lit:
			more, known = unescape(p.Value), true
		case *syntax.SglQuoted:
			more, known = p.Value, !p.Dollar
		case *syntax.DblQuoted:
			more, known = r.expandParts(p.Parts)
		case *syntax.ParamExp:
			more = r.valueOf(p)
			known = more != ""
		default:
			known = false
		}
		if !known || !r.afford(len(text)+len(more)) {
			return "", false
		}
		text += more
	}
	return text, true
}

func (r *scriptReader) valueOf(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil {
		return ""
	}
	if value, own := r.own[p.Param.Value]; own || p.Param.Value == "PWD" && r.dir == "" {
		return value
	}
	value, _ := r.spec.Getenv(p.Param.Value)
	return value
}

func unescape(text string) string {
	parts := strings.Split(text, `\\`)
	for i := range parts {
		parts[i] = strings.ReplaceAll(parts[i], `\`, "")
	}
	return strings.Join(parts, `\`)
}
