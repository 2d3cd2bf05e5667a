package hostfs

import (
	"slices"
	"testing"
)

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true,
		{"/ab", "/a"}: false, {"/a", "/a/b"}: false, {"/a", ""}: false, {"", ""}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within(%q, %q) is not %t", pair[0], pair[1], want)
		}
	}
}

func TestADirectorySortsDirectlyBeforeItsContents(t *testing.T) {
	sorted := []string{"/", "/a", "/a/b", "/a/b/c", "/a/z", "/a b", "/a.txt", "/ab"}
	paths := slices.Sorted(slices.Values(sorted))
	slices.SortFunc(paths, ComparePaths)
	if !slices.Equal(paths, sorted) {
		t.Errorf("got %q", paths)
	}
}

func TestShorten(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"/home/dev/x", "/home/dev"}: "~/x", {"/home/dev2", "/home/dev"}: "/home/dev2", {"/etc", "/"}: "/etc",
	} {
		if got := Shorten(pair[0], pair[1]); got != want {
			t.Errorf("Shorten(%q, %q) = %q", pair[0], pair[1], got)
		}
	}
}
