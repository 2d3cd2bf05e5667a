package gitrepo

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestExcludeLineMatchesOnlyItsPath(t *testing.T) {
	excluded := []string{".env", "a*", "b?", "[c]", `d\`, "!e", "#f", "g  ", "h\ni", "j\r", "k/**/l", " m", `n\ `}
	others := []string{"ax", "bx", "c", "d", "e", "g", "g ", "h", "i", "j", "k/l", "k/x/l", "m", "sub/.env"}
	files := map[string]string{}
	for _, name := range slices.Concat(excluded, others) {
		files[name] = ""
	}
	for _, name := range excluded {
		line, ok := ExcludeLine(name)
		if !ok {
			t.Errorf("%q has no line", name)
		}
		files[".git/info/exclude"] += line + "\n"
	}
	dir := makeFiles(t, files)
	mustRunGit(t, dir, "init", "-q", "--template=")
	if got := mustRunGit(t, dir, "ls-files", "-oz", "--exclude-standard"); got != strings.Join(others, "\x00")+"\x00" {
		t.Errorf("git lists %q", got)
	}
	for _, name := range []string{"", ".", "..", "../a", "/a", "a/", "a//b", "a\x00"} {
		if line, ok := ExcludeLine(name); ok {
			t.Errorf("%q has the line %q", name, line)
		}
	}
}

func TestGitDirConditionHoldsOnlyInItsDirectory(t *testing.T) {
	names := []string{"a", "a/.git/modules/b", "*", "?", "[a]", `\a "b" `, "c\nd"}
	root := makeFiles(t, nil)
	var includes []Entry
	for i, name := range names {
		mustRunGit(t, root, "init", "-q", "--template=", "./"+name)
		included := root + "/included" + strings.Repeat("+", i)
		text := FormatConfig([]Entry{{Section: "test", Name: "name", Value: name}})
		if err := os.WriteFile(included, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		condition := GitDirCondition(root + "/" + name + "/.git/")
		includes = append(includes, Entry{Section: "includeIf", Subsection: condition, Name: "path", Value: included})
	}
	if err := os.WriteFile(root+"/.gitconfig", []byte(FormatConfig(includes)), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if got := mustRunGit(t, root, "-C", name, "config", "--get-all", "test.name"); got != name+"\n" {
			t.Errorf("in %q git includes %q", name, got)
		}
	}
}
