package imports

import (
	"go/ast"
	"path"
	"slices"
	"strings"
	"testing"
)

// A restriction keeps some imports and names to a few places.
type restriction struct {
	names string
	// places has the reason for each pattern of files.
	places map[string]string
}

var restrictions = []restriction{
	{
		names: `fmt.Print fmt.Printf fmt.Println print println log log/slog os.Stdout os.Stderr
			syscall.Stdout syscall.Stderr unix.Stdout unix.Stderr`,
		places: map[string]string{
			"cmd/cordon/*":                              "does all printing",
			"internal/enforce/macinit/tree_mac.go":      "only compares a descriptor's number",
			"internal/enforce/tier/tier.go":             "hands the streams to the command",
			"internal/front/mcp/server.go":              "speaks its protocol on stdout",
			"internal/supervise/notify/tell_linux.go":   "writes a note to a process's stderr, and never to cordon's",
			"internal/enforce/spawn/faults_on_linux.go": "is built only for the tests",
			"policies/generate/*":                       "is a program of its own",
		},
	},
	{names: "os.Exit syscall.Exit unix.Exit", places: map[string]string{"cmd/cordon/*": "chooses the exit code"}},
	{names: "unsafe", places: map[string]string{
		"internal/base/hostfs/spelling_darwin.go": "asks macOS for a name's spelling on disk",
		"internal/base/proc/*_darwin.go":          "asks macOS about processes",
		"internal/enforce/spawn/*":                "forks, and makes system calls without the runtime",
		"internal/supervise/notify/*":             "makes the listener's ioctls",
	}},
	// All other code goes by a tier's traits, or by what its Plan holds.
	{names: "policy.TierFull policy.TierReduced policy.TierSeatbelt", places: map[string]string{
		"internal/enforce/tier/*/*": "gives its own name",
	}},
}

// namesIn returns what a file imports, calls by a bare name, or spells as one name in another.
func namesIn(file *ast.File) map[string]bool {
	names := map[string]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			names[importPath(node)] = true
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

func TestRestrictedNamesKeepToTheirPlaces(t *testing.T) {
	for _, r := range restrictions {
		needed := map[string]bool{}
		for _, file := range productFiles(t) {
			has := namesIn(file.syntax)
			used := slices.DeleteFunc(strings.Fields(r.names), func(name string) bool { return !has[name] })
			if len(used) == 0 {
				continue
			}
			isAllowed := false
			for pattern := range r.places {
				// A bad pattern matches nothing, and is reported below.
				if matches, _ := path.Match(pattern, file.name); matches {
					isAllowed, needed[pattern] = true, true
				}
			}
			if !isAllowed {
				t.Errorf("%s may not use %s", file.name, strings.Join(used, ", "))
			}
		}
		for pattern, reason := range r.places {
			if !needed[pattern] {
				t.Errorf("%s does not need its exception (%s)", pattern, reason)
			}
		}
	}
}
