package shell

import (
	"mvdan.cc/sh/v3/syntax"
)

// A Visitor receives what [Walk] finds. Any of its functions may be nil. The words and paths that they get are free
// of quotes, and have [Unknown] in place of each part that only a running shell can work out.
type Visitor struct {
	// Command is called for each simple command, with at least one word.
	Command func(words []string)
	// Function is called for each function that the script defines.
	Function func(name string)
	// Redirect is called for each file that a redirection opens, but not for a here-document or a file descriptor.
	Redirect func(path string, isOutput bool)
	// FileTest is called for the operand of a test such as [[ -f PATH ]].
	FileTest func(path string)
	// Variable is called for each use of a variable that the script has not set by then. It needs a [Guess].
	Variable func(name string)
}

// Walk reports all that is in a script, in the order of the text, whether or not a run would get there. That
// includes the commands inside substitutions, but not those in a script that is passed to eval or to another shell.
//
// If guess is nil, words hold only what is certain from the text. Otherwise variables are filled in from it.
//
// Walk stops at the first syntax error and returns it. The statements before that one have been reported, as a shell
// would have run them.
func Walk(script string, guess *Guess, visitor Visitor) error {
	w := &walker{visitor: visitor, expander: newExpander(guess)}
	for statement, err := range statements(script) {
		if err != nil {
			return err
		}
		syntax.Walk(statement, w.step)
	}
	return nil
}

type walker struct {
	visitor  Visitor
	expander *expander
	// parents are the nodes that have been entered and not yet left, outermost first.
	parents []syntax.Node
}

// step is the callback of syntax.Walk, which passes nil when it has finished with a node's children.
func (w *walker) step(node syntax.Node) (wantsChildren bool) {
	if node == nil {
		last := len(w.parents) - 1
		w.leave(w.parents[last])
		w.parents = w.parents[:last]
		return false
	}
	// A chain such as a&&b&&c nests without any recursion in the parser. To save stack, a guess skips what is that
	// deep. A walk that must be certain skips nothing.
	if w.expander.isGuessing() && len(w.parents) >= maxDepth {
		return false
	}
	w.enter(node)
	w.parents = append(w.parents, node)
	return true
}

func (w *walker) enter(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.CallExpr:
		w.command(n)
	case *syntax.FuncDecl:
		if w.visitor.Function != nil && n.Name != nil {
			w.visitor.Function(n.Name.Value)
		}
	case *syntax.Redirect:
		if w.visitor.Redirect != nil && opensFile(n.Op) {
			w.visitor.Redirect(w.expander.word(n.Word), n.Op != syntax.RdrIn)
		}
	case *syntax.UnaryTest:
		operand, isWord := n.X.(*syntax.Word)
		testsString := n.Op == syntax.TsEmpStr || n.Op == syntax.TsNempStr
		if w.visitor.FileTest != nil && isWord && !testsString {
			w.visitor.FileTest(w.expander.word(operand))
		}
	case *syntax.ParamExp:
		if w.visitor.Variable != nil && n.Param != nil && !w.expander.isAssigned(n.Param.Value) {
			w.visitor.Variable(n.Param.Value)
		}
	case *syntax.WordIter: // for NAME in ...
		w.expander.assignUnknown(n.Name.Value)
	}
}

// leave makes an assignment take effect only after its value has been walked, so that X=$X:more uses the outer X.
func (w *walker) leave(node syntax.Node) {
	assignment, isAssignment := node.(*syntax.Assign)
	// A "naked" one has no equals sign, as in export X.
	if isAssignment && assignment.Name != nil && !assignment.Naked {
		w.expander.assign(assignment.Name.Value, assignment.Value)
	}
}

func (w *walker) command(call *syntax.CallExpr) {
	words := w.expander.words(call.Args)
	if len(words) == 0 {
		return // it has only assignments
	}
	if w.visitor.Command != nil {
		w.visitor.Command(words)
	}
	switch words[0] {
	case "read", "unset", "getopts":
		for _, name := range words[1:] {
			w.expander.assignUnknown(name)
		}
	}
}

func opensFile(operator syntax.RedirOperator) bool {
	switch operator {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.DplIn, syntax.DplOut: // << <<- <<< <& >&
		return false
	default:
		return true
	}
}
