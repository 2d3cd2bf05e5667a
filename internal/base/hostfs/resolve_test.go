package hostfs

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// makeTree returns a directory with files, directories and every kind of symlink.
func makeTree(t *testing.T) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	check(t, os.MkdirAll(top+"/a/b", 0o700))
	for _, dir := range []string{top, top + "/a", top + "/a/b"} {
		check(t, os.WriteFile(dir+"/file", nil, 0o600))
		for name, target := range map[string]string{
			"absolute": top + "/a/b", "relative": "a/b", "up": "..", "chain": "relative/up", "tofile": "file",
			"dangling": "missing/x", "loop": "loop",
		} {
			check(t, os.Symlink(target, dir+"/"+name))
		}
	}
	return top
}

func TestResolveAgreesWithTheKernel(t *testing.T) {
	top := makeTree(t)
	names := strings.Fields("a a b b . .. file absolute relative up chain tofile dangling loop missing")
	random := rand.New(rand.NewPCG(1, 2))
	resolver := NewResolver(0)
	outcomes := map[error]int{}
	for range 5000 {
		path := top
		for range 1 + random.IntN(4) {
			path += "/" + names[random.IntN(len(names))]
		}
		if strings.HasSuffix(path, "/.") {
			continue // Resolve accepts that after a file.
		}
		found := resolver.Resolve(path)

		var want, got unix.Stat_t
		err := unix.Stat(path, &want)
		outcomes[err]++
		if !errors.Is(found.Err, err) || found.IsMissing() != (err != nil) {
			t.Fatalf("%s: got %v, but the kernel says %v", path, found.Err, err)
		}
		if err != nil {
			continue
		}
		check(t, unix.Lstat(found.Path, &got))
		if got.Dev != want.Dev || got.Ino != want.Ino {
			t.Fatalf("%s: %s is not the file that the kernel finds", path, found.Path)
		}
		if again := resolver.Resolve(found.Path); again.Path != found.Path || len(again.Links) > 0 {
			t.Fatalf("%s: %s is not a real path", path, found.Path)
		}
	}
	for _, outcome := range []error{nil, unix.ENOENT, unix.ENOTDIR, unix.ELOOP} {
		if outcomes[outcome] < 100 {
			t.Errorf("only %d lookups ended with %v", outcomes[outcome], outcome)
		}
	}
}

func TestResolveFollowsAsManySymlinksAsLinux(t *testing.T) {
	top := makeTree(t)
	target := "file"
	for i := 1; i <= 41; i++ {
		check(t, os.Symlink(target, top+"/"+strconv.Itoa(i)))
		target = strconv.Itoa(i)
	}
	if found := NewResolver(0).Resolve(top + "/40"); found.Path != top+"/file" || found.Err != nil {
		t.Errorf("40 symlinks lead to %s (%v)", found.Path, found.Err)
	}
	if found := NewResolver(0).Resolve(top + "/41"); !errors.Is(found.Err, unix.ELOOP) {
		t.Errorf("41 symlinks lead to %s (%v)", found.Path, found.Err)
	}
}

func TestResolveReportsTheWayToAMissingPath(t *testing.T) {
	top := makeTree(t)
	found := NewResolver(0).Resolve(top + "/relative/../dangling/y")
	if found.Path != top+"/a/missing/x/y" || found.Reached != top+"/a" || !found.IsMissing() {
		t.Errorf("got %+v", found)
	}
	wantLinks := []Link{{top + "/relative", "a/b"}, {top + "/a/dangling", "missing/x"}}
	if !slices.Equal(found.Links, wantLinks) || !slices.Equal(found.Exited, []string{top + "/a/b"}) {
		t.Errorf("it followed %v and left %v", found.Links, found.Exited)
	}
}

func TestAResolverSeesOneStateOfAPath(t *testing.T) {
	top := makeTree(t)
	resolver := NewResolver(0)
	before := resolver.Resolve(top + "/tofile")
	check(t, ReplaceSymlink(top+"/tofile", "a"))
	if after := resolver.Resolve(top + "/tofile"); after.Path != before.Path {
		t.Errorf("the path led to %s, and then to %s", before.Path, after.Path)
	}
}

func TestARedirectingResolverReportsTheUsualPaths(t *testing.T) {
	top := makeTree(t)
	resolver := NewRedirectingResolver(func(path string) string {
		if Within(path, "/private-home") {
			return top + strings.TrimPrefix(path, "/private-home")
		}
		return path
	})
	if found := resolver.Resolve("/private-home/relative"); found.Path != "/private-home/a/b" || found.Err != nil {
		t.Errorf("got %+v", found)
	}
	if !resolver.IsRedirected("/private-home/a") || resolver.IsRedirected(top) {
		t.Error("IsRedirected is wrong")
	}
}

func TestAnAssumedDirectoryIsFoundButNotCreated(t *testing.T) {
	top := makeTree(t)
	resolver := NewResolver(0)
	resolver.AssumeDir(top + "/missing/x")
	if found := resolver.Resolve(top + "/dangling"); found.Path != top+"/missing/x" || !found.Is(unix.S_IFDIR) {
		t.Errorf("got %+v", found)
	}
	if !resolver.IsAssumed(top+"/missing") || resolver.IsAssumed(top) || Exists(top+"/missing") {
		t.Error("exactly the missing directories must be assumed, and none created")
	}
}
