package imports

import (
	"go/ast"
	"strings"
	"testing"
	"unicode/utf8"
)

// Lines should end by column 120. The limit leaves a little room for one that would read worse if it were broken.
func TestLinesAreNotTooLong(t *testing.T) {
	const limit, tab = 125, "    "
	for _, file := range allFiles(t) {
		if ast.IsGenerated(file.syntax) {
			continue
		}
		for i, line := range strings.Split(file.text, "\n") {
			if width := utf8.RuneCountInString(strings.ReplaceAll(line, "\t", tab)); width > limit {
				t.Errorf("%s:%d has %d columns", file.name, i+1, width)
			}
		}
	}
}

// In `if tree.Kill(); err != nil`, the call reads as if it were conditional, and err as if it were the call's result.
func TestNoConditionHidesACall(t *testing.T) {
	for _, file := range allFiles(t) {
		ast.Inspect(file.syntax, func(node ast.Node) bool {
			var init ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				init = node.Init
			case *ast.SwitchStmt:
				init = node.Init
			}
			if _, isCall := init.(*ast.ExprStmt); isCall {
				t.Errorf("%v: give the call a line of its own", positions.Position(init.Pos()))
			}
			return true
		})
	}
}
