package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A testRun is a recorder for a made-up host. Its methods take paths such as "~/docs" in the made-up home, and
// "@/scratch" beside it.
type testRun struct {
	*Recorder
	t          *testing.T
	root, home string
	// tier is "mounted" or "relocated".
	tier string
}

// inBothTiers runs a test with and without mounts.
func inBothTiers(t *testing.T, test func(*testRun)) {
	for _, tier := range []string{"mounted", "relocated"} {
		t.Run(tier, func(t *testing.T) { test(newTestRun(t, tier)) })
	}
}

func newTestRun(t *testing.T, tier string) *testRun {
	root := hostfs.RealPath(t.TempDir())
	r := &testRun{t: t, root: root, home: root + "/home", tier: tier}
	for _, path := range []string{
		"~/docs/a", "~/docs/b", "~/.ssh/id_ed25519", "~/.bashrc", "~/granted", "~/tools/cc", "~/project/main.go",
		"~/project/.envrc", "~/project/.git/hooks/update", "@/scratch/input", "@/session" + r.home + "/own",
	} {
		r.create(path)
	}

	view := &policy.View{HasMounts: tier == "mounted"}
	view.Home = r.home
	view.Workspace = r.path("~/project")
	view.Dir = view.Workspace
	view.Unmovable = []string{r.path("~/project/.git")}
	view.Dropped = []policy.Variable{
		{Name: "EDITOR", Value: "nano"},
		{Name: "API_TOKEN", Value: "dummy"},
		{Name: "NONE"},
	}
	view.Rules = []policy.Rule{
		policy.DefaultRule,
		{Path: r.path("~/.ssh"), Access: policy.Hidden, Secret: true},
		{Path: r.path("~/granted"), Access: policy.Writable},
		{Path: r.path("~/tools"), Access: policy.ReadOnly, IsDir: true},
		{Path: r.path("~/project"), Access: policy.Writable, IsDir: true},
		{Path: r.path("~/project/.envrc"), Access: policy.ReadOnly},
		{Path: r.path("~/project/.git/hooks"), Access: policy.ReadOnly, IsDir: true},
	}
	private := []string{"~", "@/scratch"}
	if !view.HasMounts {
		view.Relocation.Mirror = r.path("@/session")
		private = []string{"@/session"}
	}
	for _, path := range private {
		view.Rules = append(view.Rules, policy.Rule{Path: r.path(path), Access: policy.Private, IsDir: true})
	}
	sortRules(view)
	view.Env = []policy.Variable{{Name: "HOME", Value: view.RelocatedPath(r.home)}}
	r.Recorder = New(view)
	return r
}

func sortRules(view *policy.View) {
	slices.SortFunc(view.Rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
}

func (r *testRun) addRule(rule policy.Rule) {
	r.view.Rules = append(r.view.Rules, rule)
	sortRules(r.view)
}

// reset forgets all events.
func (r *testRun) reset() { r.Recorder = New(r.view) }

func (r *testRun) path(short string) string {
	return strings.NewReplacer("~", r.home, "@", r.root).Replace(short)
}

func (r *testRun) short(text string) string {
	return strings.NewReplacer(r.home, "~", r.root, "@").Replace(text)
}

func (r *testRun) create(path string) {
	r.t.Helper()
	if err := os.MkdirAll(filepath.Dir(r.path(path)), 0o700); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(r.path(path), nil, 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *testRun) present(path string) event.Place {
	return event.Place{Path: r.path(path), Exists: true}
}

func (r *testRun) absent(path string) event.Place { return event.Place{Path: r.path(path)} }

// inHome returns where the command finds a path of its private home.
func (r *testRun) inHome(path string) string { return r.view.RelocatedPath(r.path(path)) }

// process returns one that sees the files as they are at the start.
func (r *testRun) process(commandLine string) event.Process {
	return r.assume(strings.Fields(r.path(commandLine)))
}

// wantDenials checks the denials of a run that has failed. Each reads "KIND TARGET REASON", and then any fix.
func (r *testRun) wantDenials(want ...string) {
	r.t.Helper()
	if got := r.describe(r.Summary(true, true).Denials); !slices.Equal(got, want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func (r *testRun) describe(denials []event.Denial) []string {
	var lines []string
	for _, d := range denials {
		line := strings.Join([]string{string(d.Kind), d.Target, string(d.Reason), d.Fix}, " ")
		lines = append(lines, r.short(strings.TrimSpace(line)))
	}
	return lines
}
