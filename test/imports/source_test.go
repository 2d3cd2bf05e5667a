// Package imports holds the product's source to the rules in docs/architecture.md: the rings, their sizes, and the
// few places that may print, exit or use unsafe. It reads every file, whatever system that is for.
package imports

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
)

const repository = "../.."

// A sourceFile is one Go file of the repository.
type sourceFile struct {
	// name is relative to the repository.
	name   string
	text   string
	syntax *ast.File
}

var positions = token.NewFileSet()

func (f sourceFile) dir() string { return path.Dir(f.name) }
func (f sourceFile) lines() int  { return strings.Count(f.text, "\n") }

// linesOfCode leaves out blank lines and comments.
func (f sourceFile) linesOfCode() (count int) {
	for line := range strings.Lines(f.text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
			count++
		}
	}
	return count
}

func (f sourceFile) isTest() bool {
	return strings.HasSuffix(f.name, "_test.go") || strings.HasPrefix(f.name, "test/")
}

// ownImports returns the directories of the repository's packages that the file imports.
func (f sourceFile) ownImports() (dirs []string) {
	for _, spec := range f.syntax.Imports {
		if dir, isOwn := strings.CutPrefix(importPath(spec), "cordon/"); isOwn {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }

var parseAll = sync.OnceValues(func() (files []sourceFile, err error) {
	root := os.DirFS(repository)
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"):
			return nil
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution|parser.ParseComments)
		files = append(files, sourceFile{name, string(text), syntax})
		return err
	})
	return files, err
})

// allFiles returns the product's files and the tests'.
func allFiles(t *testing.T) []sourceFile {
	t.Helper()
	files, err := parseAll()
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// productFiles returns all files but the tests'.
func productFiles(t *testing.T) (files []sourceFile) {
	t.Helper()
	for _, file := range allFiles(t) {
		if !file.isTest() {
			files = append(files, file)
		}
	}
	return files
}
