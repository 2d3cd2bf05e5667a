package gitrepo

import (
	"slices"
	"testing"
)

func TestExpandPath(t *testing.T) {
	for value, want := range map[string][]string{
		"/a":               {"/a"},
		"link/../a":        {"/dir/link/../a"},
		"~/a":              {"/home/a"},
		"~no such user/a":  {"/dir/~no such user/a"},
		"%(prefix)/a":      {"/usr/a"},
		":(optional)~/a/b": {"/home/a/b", "/dir/:(optional)~/a/b"},
	} {
		if got := ExpandPath(value, "/dir", "/home"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestWalkConfigVisitsEachIncludeOnce(t *testing.T) {
	files := map[string]string{
		"/git/config": "[include] path = near\n[includeIf \"gitdir:/never\"] path = ~/far\n[other] path = not-this",
		"/git/near":   "[include] path = config",
		"/home/far":   "[include] path = missing",
	}
	var visited []string
	err := WalkConfig("/git/config", "/home", func(path string) ([]Entry, error) {
		visited = append(visited, path)
		entries, _ := ParseConfig(files[path])
		return entries, nil
	})
	want := []string{"/git/config", "/git/near", "/home/far", "/home/missing"}
	if err != nil || !slices.Equal(visited, want) {
		t.Errorf("got %q, %v", visited, err)
	}
}

func TestPathsThatAConfigNames(t *testing.T) {
	entries, _ := ParseConfig(`
		[core] hooksPath = tools/hooks
		[submodule "lib"] url = x
		[submodule "moved"] gitdir = other`)
	if got := HooksPaths(entries, "/topic", "/home"); !slices.Equal(got, []string{"/topic/tools/hooks"}) {
		t.Errorf("the hooks are at %q", got)
	}
	want := []string{"/main/.git/modules/lib", "/main/.git/modules/moved", "/topic/other", "/main/other"}
	if got := SubmoduleGitDirs(entries, "/main/.git", "/topic"); !slices.Equal(got, want) {
		t.Errorf("the submodules are at %q", got)
	}
}
