package filetools

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a made-up host: a project with a hidden and a read-only file, a file outside it, and a private "tmp".
type world struct {
	root string
	spec *policy.Spec
	tier policy.Tier
}

func newWorld(t *testing.T) *world {
	t.Helper()
	root := hostfs.RealPath(t.TempDir())
	for _, name := range []string{"project/main.go", "project/.env", "project/locked", "project/src/a.go", "outside"} {
		must(t, os.MkdirAll(filepath.Dir(root+"/"+name), 0o700))
		must(t, os.WriteFile(root+"/"+name, nil, 0o600))
	}
	must(t, os.Symlink(".env", root+"/project/link"))
	project := root + "/project"
	return &world{root: root, tier: policy.TierFull, spec: &policy.Spec{
		Workspace: project, Dir: project, Home: root + "/home", StateDir: root + "/state",
		Session: policy.Session{Project: project, Name: "default"},
		Rules: []policy.Rule{
			{Path: "/", IsDir: true},
			{Path: project, Access: policy.Writable, IsDir: true},
			{Path: project + "/.env", Access: policy.Hidden, Secret: true},
			{Path: project + "/locked", Access: policy.ReadOnly},
			{Path: root + "/tmp", Access: policy.Private, IsDir: true, Lifetime: policy.UntilReboot},
		},
	}}
}

// check checks a call of one of opencode's tools, which has every kind. ROOT in input stands for the world's root.
func (w *world) check(t *testing.T, tool, input string) (Verdict, Arguments) {
	t.Helper()
	args, err := ParseArguments([]byte(strings.ReplaceAll(input, "ROOT", w.root)))
	must(t, err)
	verdict, err := Check(Call{
		Agent: policies.Agents.Named("opencode"), Tool: tool, Input: args, Dir: w.spec.Dir, Home: w.spec.Home,
		LoadSpec: func() (*policy.Spec, error) { return w.spec, nil }, BestTier: w.tier,
	})
	must(t, err)
	return verdict, args
}

func TestCallsThatGoAheadUnchanged(t *testing.T) {
	w := newWorld(t)
	for _, c := range [][2]string{
		{"read", `{"filePath":"locked"}`},
		{"read", `"{\"filePath\":\"main.go\"}"`},
		{"write", `{"filePath":"ROOT/project/new/file"}`},
		{"write", `{"filePath":"/dev/null"}`},
		{"patch", `"*** Update File: main.go\n*** Move to: src/main.go"`},
		{"grep", `{"path":"src"}`},
		{"grep", `{"include":"*.{go,md}"}`},
		{"glob", `{"pattern":"**/*"}`},
		{"unknown", `{"query":"a"}`},
	} {
		if verdict, _ := w.check(t, c[0], c[1]); verdict != (Verdict{}) {
			t.Errorf("%s with %s gives %+v", c[0], c[1], verdict)
		}
	}
}

func TestCallsThatThePolicyDenies(t *testing.T) {
	w := newWorld(t)
	for _, c := range [][2]string{
		{"read", `{"filePath":".env"}`},
		{"read", `{"filePath":"link"}`},
		{"read", `{"filePath":"%2Eenv"}`},
		{"read", `{"filePath":" '@.env' "}`},
		{"read", `{"paths":["main.go","../outside"]}`},
		{"write", `{"filePath":"locked"}`},
		{"write", `{"filePath":"src/.git/hooks/pre-commit"}`},
		{"unknown", `{"path":"locked"}`},
		{"patch", `{"patchText":"*** Add File: new\n  ***delete FILE : locked"}`},
		{"glob", `{"pattern":"ROOT/*"}`},
	} {
		if verdict, _ := w.check(t, c[0], c[1]); verdict.Reason == "" || verdict.Denial == nil {
			t.Errorf("%s with %s gives %+v", c[0], c[1], verdict)
		}
	}
}

func TestCallsThatCannotBeChecked(t *testing.T) {
	w := newWorld(t)
	for _, c := range [][3]string{
		{"read", `{"filePath":"a\nb"}`, "is no path"},
		{"patch", `{"patchText":"--- a/locked"}`, "cannot find a file in this patch"},
		{"grep", `{"include":"*env"}`, "which is hidden"},
		{"glob", `{"pattern":"*/../../*"}`, "may lead out of the folder"},
	} {
		if verdict, _ := w.check(t, c[0], c[1]); !strings.Contains(verdict.Reason, c[2]) {
			t.Errorf("%s with %s gives %+v", c[0], c[1], verdict)
		}
	}
}

func TestASearchIsMadeToSkipHiddenFiles(t *testing.T) {
	verdict, args := newWorld(t).check(t, "grep", `{"pattern":"a"}`)
	if !verdict.IsRewritten || args.String() != `{"include":"!{.env}","pattern":"a"}` {
		t.Errorf("got %+v and %s", verdict, args)
	}
}

func TestExclusionGlob(t *testing.T) {
	for _, c := range []struct{ cwd, dir, path, want string }{
		{"/p", "/p", "/p/a/b/.env", "!{.env}"},
		{"/p", "/p", "/p/my {key},é.pem", "!{my*key*.pem}"},
		{"/p", "/p", "/p/秘密", ""},
		{"/p", "/p", "/p/a/.git/modules/b/config", "!{.git}"},
		{"/p", "/p/.git", "/p/.git/config", "!{config}"},
		{"/p/.git/hooks", "/p", "/p/.git/config", "!{config}"},
	} {
		checker := &checker{Call: Call{Dir: c.cwd}}
		if got := checker.exclusionGlob(c.dir, []string{c.path, c.path}); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func TestAMaskedCopyThatCannotBeStoredIsInTheReason(t *testing.T) {
	w := newWorld(t)
	rule := &w.spec.Rules[2]
	rule.Access, rule.Content, rule.Masking = policy.Replaced, "KEY=placeholder\n", new(policy.Masking)
	verdict, _ := w.check(t, "read", `{"filePath":"link"}`)
	if !strings.HasSuffix(verdict.Reason, ":\nKEY=placeholder\n") || verdict.Denial != nil {
		t.Errorf("got %+v", verdict)
	}
	rule.Content = strings.Repeat(rule.Content, 10000)
	if verdict, _ := w.check(t, "read", `{"filePath":".env"}`); !strings.HasSuffix(verdict.Reason, "with the shell") {
		t.Errorf("a long copy gives %.200q", verdict.Reason)
	}
}

func TestApplyArguments(t *testing.T) {
	for input, want := range map[string]string{
		`{"content":"new"}`:                                                       "new",
		`{"oldString":"a","newString":"b"}`:                                       "b a",
		`{"old_string":"a","new_string":"b","replace_all":true}`:                  "b b",
		`{"edits":[{"old_str":"a","new_str":"b"},{"old_str":"a","new_str":"c"}]}`: "b c",
		`{}`: "a a",
	} {
		args, err := ParseArguments([]byte(input))
		must(t, err)
		c := &checker{Call: Call{Agent: policies.Agents.Named("opencode"), Input: args}}
		if got, _ := c.applyArguments("a a"); got != want {
			t.Errorf("%s gives %q", input, got)
		}
	}
}

func TestAPrivatePathIsRedirectedToTheSession(t *testing.T) {
	w := newWorld(t)
	verdict, args := w.check(t, "write", `{"filePath":"ROOT/tmp/note"}`)
	stored, _ := args.Text("filePath")
	if !verdict.IsRewritten || !hostfs.Within(stored, w.spec.StateDir) || !strings.Contains(verdict.Remark, stored) {
		t.Fatalf("got %+v and %s", verdict, stored)
	}
	must(t, os.WriteFile(stored, nil, 0o600))
	if verdict, _ := w.check(t, "read", args.String()); verdict != (Verdict{}) {
		t.Errorf("the stored path gives %+v", verdict)
	}

	// Without mounts, commands use the session's directories by other paths.
	w.tier = policy.TierReduced
	if verdict, _ := w.check(t, "read", args.String()); verdict.Denial == nil {
		t.Errorf("without mounts, the stored path gives %+v", verdict)
	}
}

func TestLacksMounts(t *testing.T) {
	for tier, want := range map[policy.Tier]bool{
		"": false, policy.TierAuto: false, policy.TierFull: false, policy.TierReduced: true, policy.TierSeatbelt: true,
	} {
		if lacksMounts(tier) != want {
			t.Errorf("%q gives %v", tier, !want)
		}
	}
}

func TestMaySelect(t *testing.T) {
	hidden := policy.Rule{Path: "/p/Conf.d/prod.env"}
	for _, filter := range []string{"*.go", "**/*.{c,h}", "Makefile", "src/*.envoy"} {
		if maySelect(filter, hidden, "/p") {
			t.Errorf("%s is taken to select the file", filter)
		}
	}
	for _, filter := range []string{"*", "*.ENV", "*.{go,env}", "*.d", "!*.go", "*.en?", "*.env *.go", ".", "p*d.*"} {
		if !maySelect(filter, hidden, "/p") {
			t.Errorf("%s is taken to skip the file", filter)
		}
	}
	if !maySelect("*.go", policy.Rule{Path: "/p/secrets", IsDir: true}, "/p") {
		t.Error("a hidden directory is taken to hold no match")
	}
}

func TestInterpretations(t *testing.T) {
	paths, err := interpretations(`"~/a%20b"`, "/nonexistent/dir", "/nonexistent/home")
	must(t, err)
	for _, want := range []string{"/nonexistent/home/a b", "/nonexistent/home/a%20b", `/nonexistent/dir/"~/a%20b"`} {
		if !slices.Contains(paths, want) {
			t.Errorf("%s is not among %q", want, paths)
		}
	}
	if _, err := interpretations("%"+strings.Repeat("25", 100), "/nonexistent", "/nonexistent"); err == nil {
		t.Error("there is no limit to the number of spellings")
	}
}
