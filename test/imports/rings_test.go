package imports

import (
	"go/ast"
	"go/build"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// A ring is a group of packages that are trusted alike. They may import each other.
type ring struct {
	name string
	// dirs hold its packages, at any depth.
	dirs []string
	// mayImport names other rings, or single packages of those.
	mayImport []string
}

var rings = []ring{
	{name: "base", dirs: []string{"internal/base", "policies", "packaging"}},
	{name: "resolve", dirs: []string{"internal/resolve"}, mayImport: []string{"base"}},
	{
		name:      "enforce",
		dirs:      []string{"internal/enforce", "landlock", "seccomp", "netns", "darwin"},
		mayImport: []string{"base", "internal/resolve/session"},
	},
	{
		name:      "supervise",
		dirs:      []string{"internal/supervise"},
		mayImport: []string{"base", "internal/resolve/session", "enforce"},
	},
	{name: "explain", dirs: []string{"internal/explain"}, mayImport: []string{"base", "resolve"}},
	{
		name:      "front",
		dirs:      []string{"internal/front", "cmd"},
		mayImport: []string{"base", "resolve", "enforce", "supervise", "explain"},
	},
}

func ringOf(dir string) (ring, bool) {
	for _, r := range rings {
		for _, top := range r.dirs {
			if dir == top || strings.HasPrefix(dir, top+"/") {
				return r, true
			}
		}
	}
	return ring{}, false
}

func TestImportsKeepToTheRings(t *testing.T) {
	for _, file := range productFiles(t) {
		from, ok := ringOf(file.dir())
		if !ok {
			t.Errorf("%s is in no ring", file.name)
			continue
		}
		for _, dir := range file.ownImports() {
			to, ok := ringOf(dir)
			isAllowed := to.name == from.name ||
				slices.Contains(from.mayImport, to.name) || slices.Contains(from.mayImport, dir)
			if !ok || !isAllowed {
				t.Errorf("%s is in the ring %s, and may not import %s", file.name, from.name, dir)
			}
		}
	}
}

// linuxFiles returns the files that the Linux binary is built from.
func linuxFiles(t *testing.T) (linked []sourceFile) {
	t.Helper()
	linux := build.Default
	linux.GOOS, linux.GOARCH = "linux", "amd64"
	byDir := map[string][]sourceFile{}
	for _, file := range productFiles(t) {
		matches, err := linux.MatchFile(path.Join(repository, file.dir()), path.Base(file.name))
		if err != nil {
			t.Fatal(err)
		}
		if matches {
			byDir[file.dir()] = append(byDir[file.dir()], file)
		}
	}
	for queue := []string{"cmd/cordon"}; len(queue) > 0; queue = queue[1:] {
		for _, file := range byDir[queue[0]] {
			linked = append(linked, file)
			queue = append(queue, file.ownImports()...)
		}
		delete(byDir, queue[0])
	}
	return linked
}

// onlyPrinted are the packages with which Linux prints macOS's profile. They confine nothing there.
var onlyPrinted = []string{"darwin", "internal/enforce/tier/seatbelt"}

// With -v this prints the size of each ring.
func TestTheEnforcingRingStaysSmall(t *testing.T) {
	const budget = 5000
	lines, code := map[string]int{}, map[string]int{}
	for _, file := range linuxFiles(t) {
		r, _ := ringOf(file.dir())
		if !ast.IsGenerated(file.syntax) && !slices.Contains(onlyPrinted, file.dir()) {
			lines[r.name] += file.lines()
			code[r.name] += file.linesOfCode()
		}
	}
	for _, r := range rings {
		t.Logf("%-10s %6d lines, %6d without comments and blank ones", r.name, lines[r.name], code[r.name])
	}
	if code["enforce"] == 0 || code["enforce"] > budget {
		t.Errorf("the enforcing ring has %d lines of code on Linux, and its budget is %d", code["enforce"], budget)
	}
}

func TestNoPackageIsTooLarge(t *testing.T) {
	const budget = 3200
	lines := map[string]int{}
	for _, file := range productFiles(t) {
		if !ast.IsGenerated(file.syntax) {
			lines[file.dir()] += file.lines()
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(lines)) {
		if lines[dir] > budget {
			t.Errorf("%s has %d lines: split it, as the budget is %d", dir, lines[dir], budget)
		}
	}
}

func TestLinuxLinksNoSupervisorOfMacOS(t *testing.T) {
	for _, file := range linuxFiles(t) {
		if strings.HasSuffix(file.name, "_mac.go") || file.dir() == "internal/enforce/macinit" {
			t.Errorf("%s is in the Linux binary", file.name)
		}
	}
}

func TestEveryPackageIsLinkedAndHasUnitTests(t *testing.T) {
	// These hold data, or nothing but types.
	withoutLogic := []string{"packaging", "policies"}
	isImported := map[string]bool{"cmd/cordon": true, "policies/generate": true}
	hasTests, packages := map[string]bool{}, map[string]bool{}
	for _, file := range allFiles(t) {
		if file.isTest() {
			hasTests[file.dir()] = true
			continue
		}
		packages[file.dir()] = true
		for _, dir := range file.ownImports() {
			isImported[dir] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		if !isImported[dir] {
			t.Errorf("nothing imports %s", dir)
		}
		if !hasTests[dir] && !slices.Contains(withoutLogic, dir) {
			t.Errorf("%s has no unit tests", dir)
		}
	}
}
