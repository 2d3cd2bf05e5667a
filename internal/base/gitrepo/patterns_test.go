package gitrepo

import (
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
