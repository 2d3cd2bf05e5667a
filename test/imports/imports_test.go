// Package imports holds the product's source to its layers. It reads every file, whatever system that is for.
package imports

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

type layer struct {
	name, folders string
	// hasPeers is set if its packages may import each other.
	hasPeers bool
}

// A package imports only from the layers after its own.
var layers = []layer{
	{name: "command", folders: "cmd/cordon"},
	{name: "front ends", folders: "internal/front/agent internal/front/doctor internal/front/mcp"},
	{name: "sandbox", folders: "internal/supervise/run"},
	{name: "capabilities", hasPeers: true, folders: `internal/explain/notes internal/front/approval internal/explain/audit internal/supervise/broker
		internal/supervise/egress internal/base/guarantee internal/enforce/macinit internal/explain/recorder internal/supervise/limits internal/supervise/emulate
		internal/supervise/guard internal/explain/report internal/supervise/restart internal/front/review internal/resolve/session internal/supervise/notify`},
	{name: "walls", folders: "darwin internal/enforce/mountns landlock netns seccomp"},
	{name: "policy and spawn", folders: "internal/base/policy internal/enforce/spawn"},
	{name: "leaves", folders: `internal/boot internal/base/gitrepo internal/base/hostfs internal/base/jsonfile internal/base/proc
		internal/base/shell internal/base/scrub internal/base/sockaddr packaging policies`},
}

// A restriction keeps some imports and names to a few places.
type restriction struct {
	names string
	// places has the reason for each pattern of files.
	places map[string]string
}

var restrictions = []restriction{
	{
		names: `fmt.Print fmt.Printf fmt.Println print println log log/slog os.Stdout os.Stderr
			syscall.Stdout syscall.Stderr unix.Stdout unix.Stderr sdk.StdioTransport`,
		places: map[string]string{
			"cmd/cordon/*":                            "does all printing",
			"internal/enforce/macinit/tree.go":        "only compares a descriptor's number",
			"internal/front/mcp/server.go":            "speaks its protocol on stdout",
			"internal/supervise/run/seatbelt.go":      "hands the streams to the command",
			"internal/supervise/notify/tell_linux.go": "writes a note to a process's stderr, and never to cordon's",
		},
	},
	{names: "os.Exit syscall.Exit unix.Exit", places: map[string]string{"cmd/cordon/*": "chooses the exit code"}},
	{names: "unsafe", places: map[string]string{
		"internal/base/policy/system_darwin.go": "asks macOS for a name's spelling on disk",
		"internal/base/proc/*_darwin.go":        "asks macOS about processes",
		"internal/enforce/spawn/*":              "forks, and makes system calls without the runtime",
		"seccomp/call_linux.go":                 "makes the listener's ioctls",
		"seccomp/listener_linux.go":             "makes the listener's ioctls",
	}},
}

// product parses all Go files but the tests', and returns them by their paths.
func product(t *testing.T) map[string]*ast.File {
	t.Helper()
	root, files := os.DirFS("../.."), map[string]*ast.File{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (name == "test" || entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err == nil {
			files[name], err = parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func pathOf(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }

// layerOf returns -1 for a folder that is in none, as all under test/ are.
func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(l layer) bool { return slices.Contains(strings.Fields(l.folders), folder) })
}

func TestImportsRunOneWay(t *testing.T) {
	found := map[string]bool{}
	for name, file := range product(t) {
		found[path.Dir(name)] = true
		from := layerOf(path.Dir(name))
		if from < 0 {
			t.Errorf("%s is in no layer: add its folder to one", name)
			continue
		}
		for _, spec := range file.Imports {
			switch folder, isOwn := strings.CutPrefix(pathOf(spec), "cordon/"); {
			case !isOwn:
			case layerOf(folder) < 0:
				t.Errorf("%s imports %s, which is in no layer", name, folder)
			case layerOf(folder) < from || layerOf(folder) == from && !layers[from].hasPeers:
				t.Errorf("%s (%s) may not import %s (%s)", name, layers[from].name, folder, layers[layerOf(folder)].name)
			}
		}
	}
	for _, l := range layers {
		for folder := range strings.FieldsSeq(l.folders) {
			if !found[folder] {
				t.Errorf("%s is gone: take it out of its layer", folder)
			}
		}
	}
}

// namesIn returns what a file imports, calls by a bare name, or spells as one name in another.
func namesIn(file *ast.File) map[string]bool {
	names := map[string]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			names[pathOf(node)] = true
		case *ast.CallExpr:
			if function, ok := node.Fun.(*ast.Ident); ok {
				names[function.Name] = true
			}
		case *ast.SelectorExpr:
			if owner, ok := node.X.(*ast.Ident); ok {
				names[owner.Name+"."+node.Sel.Name] = true
			}
		}
		return true
	})
	return names
}

func TestPrintingExitingAndUnsafeKeepToTheirPlaces(t *testing.T) {
	files := product(t)
	for _, r := range restrictions {
		needed := map[string]bool{}
		for name, file := range files {
			has := namesIn(file)
			used := slices.DeleteFunc(strings.Fields(r.names), func(each string) bool { return !has[each] })
			if len(used) == 0 {
				continue
			}
			isAllowed := false
			for pattern := range r.places {
				if matches, _ := path.Match(pattern, name); matches { // a bad one matches nothing
					isAllowed, needed[pattern] = true, true
				}
			}
			if !isAllowed {
				t.Errorf("%s may not use %s", name, strings.Join(used, ", "))
			}
		}
		for pattern, reason := range r.places {
			if !needed[pattern] {
				t.Errorf("%s no longer needs its exception (%s)", pattern, reason)
			}
		}
	}
}
