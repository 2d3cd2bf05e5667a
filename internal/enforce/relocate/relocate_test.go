package relocate

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// None of these paths exists, so no symlink of the machine's can change a result.
const home, tmp, work = "/made-up/home", "/made-up/tmp", "/made-up/home/work"

var builtin = policy.BuiltinFileOrigin(policy.DefaultPolicyFile)

func viewOf(rules ...policy.Rule) *policy.View {
	rules = append(rules,
		policy.Rule{Path: "/", IsDir: true},
		policy.Rule{Path: home, Access: policy.Private, IsDir: true},
		policy.Rule{Path: work, Access: policy.Writable, IsDir: true},
		policy.Rule{Path: tmp, Access: policy.Private, IsDir: true, Lifetime: policy.UntilReboot})
	slices.SortFunc(rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return policy.NewView(&policy.Spec{Home: home, Dir: work, Rules: rules})
}

func relocated(view *policy.View, options ...policies.Entry) *policy.Relocation {
	to := &policy.Relocation{Mirror: "/mirror", Temporary: "/s/tmp", TemporaryName: "/short", Memory: "/s/shm"}
	Environment(view, to, "test", options)
	return to
}

func TestVariablesLeadToTheRelocatedDirectories(t *testing.T) {
	for _, c := range []struct{ name, given, want string }{
		{"HOME", "/elsewhere", "/mirror" + home},
		{"TMPDIR", tmp + "/sub", "/short"},
		{"TMPDIR", "/made-up/hidden", "/short"},
		{"TMPDIR", work + "/tmp", work + "/tmp"},
		{"CACHE", home + "/.cache", "/mirror" + home + "/.cache"},
		{"SCRATCH", tmp + "/x", "/short/x"},
		{"SOURCE", work + "/src", work + "/src"},
		{"HIDDEN", "/made-up/hidden", "/made-up/hidden"},
		{"ROOT", "/", "/"},
		{"RELATIVE", ".cache", ".cache"},
		{"PATH", home + "/bin:/usr/bin", home + "/bin:/usr/bin"},
	} {
		view := viewOf()
		view.SetVariable(policy.Variable{Name: c.name, Value: c.given})
		relocated(view)
		if got, _ := view.Getenv(c.name); got != c.want {
			t.Errorf("%s=%s becomes %s, want %s", c.name, c.given, got, c.want)
		}
	}
}

func TestOnlyAPrivateWorkingDirectoryMoves(t *testing.T) {
	for dir, want := range map[string]string{work: work, home: "/mirror" + home, tmp: "/short"} {
		view := viewOf()
		view.Dir = dir
		view.SetVariable(policy.Variable{Name: "PWD", Value: dir})
		relocated(view)
		if pwd, _ := view.Getenv("PWD"); view.Dir != want || pwd != want {
			t.Errorf("%s becomes %s with PWD=%s, want %s", dir, view.Dir, pwd, want)
		}
	}
}

func TestTheUsersOwnOptionsComeLast(t *testing.T) {
	view := viewOf()
	view.SetVariable(policy.Variable{Name: "NAME", Value: `a "b"`})
	view.SetVariable(policy.Variable{Name: "OPTIONS", Value: "-mine"})
	relocated(view, policies.Entry{Value: "OPTIONS -tmp=$TMPDIR"}, policies.Entry{Value: "OPTIONS -name=$NAME"})
	const want = `-tmp=/short -name="a "'"'"b"'"'"" -mine`
	if got, _ := view.Getenv("OPTIONS"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func wantEntries(t *testing.T, to *policy.Relocation, want ...policy.RelocatedEntry) {
	t.Helper()
	if !slices.Equal(to.Entries, want) {
		t.Errorf("got  %v\nwant %v", to.Entries, want)
	}
}

func TestTheMirrorHoldsWhatMountsWouldShow(t *testing.T) {
	view := viewOf(
		policy.Rule{Path: home + "/.cache", Access: policy.Cached, IsDir: true, Origin: builtin},
		policy.Rule{Path: home + "/.cargo", IsDir: true},
		policy.Rule{Path: home + "/.cargo/bin", Access: policy.ReadOnly, IsDir: true},
		policy.Rule{Path: home + "/.npm", Access: policy.Cached, IsDir: true, Origin: builtin, Downloads: true},
		policy.Rule{Path: home + "/.npmrc", Access: policy.Replaced, Content: "cache=" + home + "/.cache\n"},
		policy.Rule{Path: home + "/.ssh", IsDir: true, Secret: true})
	wantEntries(t, relocated(view),
		policy.RelocatedEntry{Path: home, Kind: fs.ModeDir},
		policy.RelocatedEntry{Path: home + "/.cache", Kind: fs.ModeDir},
		policy.RelocatedEntry{Path: home + "/.cargo", Kind: fs.ModeDir},
		policy.RelocatedEntry{Path: home + "/.cargo/bin", Kind: fs.ModeSymlink, Text: home + "/.cargo/bin"},
		policy.RelocatedEntry{Path: home + "/.npm", Kind: fs.ModeSymlink, Text: home + "/.npm", Replaceable: true},
		policy.RelocatedEntry{Path: home + "/.npmrc", Text: "cache=/mirror" + home + "/.cache\n"},
		policy.RelocatedEntry{Path: work, Kind: fs.ModeSymlink, Text: work})
}

func TestAReadableDirectoryWithACacheIsMirroredEntryByEntry(t *testing.T) {
	dir := hostfs.RealPath(t.TempDir())
	err := errors.Join(
		os.Mkdir(dir+"/bin", 0o700), os.WriteFile(dir+"/token", nil, 0o600), os.Symlink("cache", dir+"/link"))
	if err != nil {
		t.Fatal(err)
	}
	view := policy.NewView(&policy.Spec{Home: dir, Dir: "/", Rules: []policy.Rule{
		{Path: "/", IsDir: true},
		{Path: dir, Access: policy.ReadOnly, IsDir: true},
		{Path: dir + "/cache", Access: policy.Cached, IsDir: true, Origin: builtin},
		{Path: dir + "/token"},
	}})
	wantEntries(t, relocated(view),
		policy.RelocatedEntry{Path: dir, Kind: fs.ModeDir},
		policy.RelocatedEntry{Path: dir + "/cache", Kind: fs.ModeDir},
		policy.RelocatedEntry{Path: dir + "/bin", Kind: fs.ModeSymlink, Text: dir + "/bin"},
		policy.RelocatedEntry{Path: dir + "/link", Kind: fs.ModeSymlink, Text: "/mirror" + dir + "/cache"})
}

func TestGitsConfigStillMeansTheRealHome(t *testing.T) {
	const config = "[includeIf \"gitdir:~/work/\"]\n\tpath = \"" + home + "/extra\"\n"
	const rewritten = "[includeIf \"gitdir:" + work + "/\"]\n\tpath = \"/mirror" + home + "/extra\"\n"
	to := relocated(viewOf(
		policy.Rule{Path: home + "/.gitconfig", Access: policy.Replaced, Content: config},
		policy.Rule{Path: home + "/extra", Access: policy.Replaced, Content: "[user]\n"}))
	for _, want := range []policy.RelocatedEntry{
		{Path: home + "/.gitconfig", Text: rewritten},
		{Path: home + "/extra", Text: "[user]\n"},
	} {
		if !slices.Contains(to.Entries, want) {
			t.Errorf("%v is not among %v", want, to.Entries)
		}
	}
}

func TestTheHostsFilesServeOnlyWhereTheyHoldNoSecret(t *testing.T) {
	for _, c := range []struct {
		rule policy.Rule
		want bool
	}{
		{policy.Rule{Path: home + "/.cache", Access: policy.Cached, Origin: builtin}, false},
		{policy.Rule{Path: home + "/.npm", Access: policy.Cached, Origin: builtin, Downloads: true}, true},
		{policy.Rule{Path: home + "/named", Access: policy.Cached, Origin: policy.FileOrigin("a.toml", 1, "")}, true},
		{policy.Rule{Path: work + "/cache", Access: policy.Cached, Origin: builtin}, true},
		{policy.Rule{Path: home + "/.npmrc", Access: policy.Replaced}, false},
		{policy.Rule{Path: "/etc/resolv.conf", Access: policy.Replaced, HostRewrites: true}, true},
		{policy.Rule{Path: "/etc/passwd", Access: policy.Replaced, Public: true}, true},
		{policy.Rule{Path: policy.BundlePath, Access: policy.Replaced, Public: true}, false},
		{policy.Rule{Path: home + "/.ssh", Public: true, Downloads: true}, false},
	} {
		if got := HostFilesWillDo(&viewOf().Spec, c.rule); got != c.want {
			t.Errorf("%s: got %t", c.rule.Path, got)
		}
	}
}

func TestAddRulesGrantsOnlyTheRelocatedDirectories(t *testing.T) {
	view := viewOf()
	AddRules(view, relocated(view))
	for path, want := range map[string]policy.Access{
		"/mirror/a": policy.Private, "/s/tmp/a": policy.Private, "/s/shm/a": policy.Private,
		"/s/other": policy.Hidden, work: policy.Writable,
	} {
		if got := view.Decide(path).Access; got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
	if view.HasMounts || view.RelocatedPath(home) != "/mirror"+home {
		t.Errorf("the view does not say where its directories are: %+v", view.Relocation)
	}
}
