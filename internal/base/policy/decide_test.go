package policy

import (
	"os"
	"slices"
	"testing"

	"cordon/internal/base/hostfs"
)

// specWith returns a Spec with these rules, and the one for "/".
func specWith(rules ...Rule) *Spec {
	rules = append(rules, DefaultRule)
	slices.SortFunc(rules, func(a, b Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return &Spec{Home: "/home/dev", Dir: "/home/dev/src/app", Rules: rules}
}

// typicalSpec has the kinds of rule that a run in a project gets.
func typicalSpec() *Spec {
	spec := specWith(
		Rule{Path: "/usr", Access: ReadOnly},
		Rule{Path: "/dev/shm", Access: Private, Lifetime: ForRun},
		Rule{Path: "/tmp", Access: Private, Lifetime: UntilReboot},
		Rule{Path: "/tmp/build", Access: Private, Lifetime: UntilReboot},
		Rule{Path: "/tmp/kept", Access: Private, Lifetime: ForSession},
		Rule{Path: "/home/dev", Access: Private},
		Rule{Path: "/home/dev/.npm", Access: Cached},
		Rule{Path: "/home/dev/.ssh", Access: Hidden},
		Rule{Path: "/home/dev/src/app", Access: Writable},
		Rule{Path: "/home/dev/src/app/.env", Access: Hidden},
		Rule{Path: "/home/dev/src/app/.git/hooks", Access: ReadOnly},
		Rule{Path: "/home/dev/src/app/out", Access: Writable},
		Rule{Path: "/home/dev/src/app-feature", Access: Hidden, Closed: true},
	)
	spec.ToolState = []string{"/home/dev/go/pkg"}
	spec.CheckoutParents = []string{"/srv/checkouts"}
	return spec
}

func TestTheNearestRuleDecides(t *testing.T) {
	spec := typicalSpec()
	for path, want := range map[string]string{
		"/":                         "/",
		"/etc/shadow":               "/",
		"/usr":                      "/usr",
		"/usr2":                     "/",
		"/home/dev/.ssh/id_ed25519": "/home/dev/.ssh",
		"/home/dev/src":             "/home/dev",
		"/home/dev/src/app/.env":    "/home/dev/src/app/.env",
		"/home/dev/src/app/.envrc":  "/home/dev/src/app",
		"/home/dev/src/app/.git/hooks/pre-commit": "/home/dev/src/app/.git/hooks",
		"/home/dev/src/app/z":                     "/home/dev/src/app",
	} {
		if got := spec.Decide(path).Path; got != want {
			t.Errorf("%s is governed by the rule for %s, want %s", path, got, want)
		}
	}
}

func TestWhatNoRuleCoversIsHidden(t *testing.T) {
	everything := &Spec{Rules: []Rule{{Path: "/", Access: Writable}}}
	for _, rule := range []Rule{new(Spec).Decide("/etc"), everything.Decide("etc/passwd"), everything.Decide("")} {
		if rule.Access != Hidden {
			t.Errorf("got %+v", rule)
		}
	}
}

func TestPrivateDir(t *testing.T) {
	spec := typicalSpec()
	for path, want := range map[string]string{
		"/home/dev/.bashrc":             "/home/dev",
		"/home/dev/.ssh/known_hosts":    "/home/dev", // What is hidden there is merely missing.
		"/tmp/build/a.o":                "/tmp",      // Both have the same lifetime.
		"/tmp/kept/a.o":                 "/tmp/kept",
		"/home/dev/src/app-feature/a.c": "", // A closed directory takes no writes.
		"/home/dev/src/app/.env":        "",
		"/home/dev/.npm/x":              "",
		"/etc/shadow":                   "",
	} {
		rule, isPrivate := spec.PrivateDir(path)
		if isPrivate != (want != "") || isPrivate && rule.Path != want {
			t.Errorf("%s: got %s (%t), want %q", path, rule.Path, isPrivate, want)
		}
	}
}

func TestQuestionsAboutAPath(t *testing.T) {
	spec := typicalSpec()
	for _, c := range []struct {
		name    string
		ask     func(string) bool
		yes, no []string
	}{
		{
			"is off the host", spec.IsOffHost,
			[]string{"/tmp/x", "/home/dev/.npm/x", "/dev/shm/x"}, []string{"/home/dev/src/app/x", "/usr/x"},
		},
		{
			"is in the user's area", spec.IsUserArea,
			[]string{"/home/dev/Downloads/x", "/home/dev/go/src", "/srv/checkouts/other"},
			[]string{"/home/dev", "/home/dev/.config/x", "/home/dev/go/pkg/mod", "/tmp/x"},
		},
		{
			"leads to something visible", spec.LeadsSomewhere,
			[]string{"/home", "/home/dev/src", "/home/dev/src/app-feature"}, []string{"/etc", "/home/dev/.ssh"},
		},
	} {
		for _, path := range slices.Concat(c.yes, c.no) {
			if want := slices.Contains(c.yes, path); c.ask(path) != want {
				t.Errorf("%s %s: want %t", path, c.name, want)
			}
		}
	}
}

func TestOuterWritable(t *testing.T) {
	spec := typicalSpec()
	for path, want := range map[string]string{"/home/dev/src/app/out/x": spec.Dir, spec.Dir: "", "/usr/bin": ""} {
		if got := spec.OuterWritable(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestRespell(t *testing.T) {
	spec := specWith(Rule{Path: "/Users/caf\u00e9"}, Rule{Path: "/Users/caf\u00e9/.git/hooks"})
	spec.Absent = []Rule{{Path: "/Users/caf\u00e9/.mcp.json"}}
	for path, want := range map[string]string{
		"/users/CAFE\u0301/.GIT/Hooks/Pre-Commit": "/Users/caf\u00e9/.git/hooks/Pre-Commit",
		"/users/caf\u00e9/.MCP.json":              "/Users/caf\u00e9/.mcp.json",
		"/users/Other":                            "/users/Other",
		"/":                                       "/",
	} {
		if got := spec.Respell(path); got != want {
			t.Errorf("%q became %q, want %q", path, got, want)
		}
	}
}

// linkedSpec returns a Spec for real directories, of which "hidden" and "writable" hold a symlink to "readable".
func linkedSpec(t *testing.T) *Spec {
	t.Helper()
	top := hostfs.RealPath(t.TempDir())
	for _, dir := range []string{"/hidden", "/writable", "/readable"} {
		if err := os.Mkdir(top+dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(top+"/readable", top+dir+"/link"); err != nil {
			t.Fatal(err)
		}
	}
	spec := specWith(Rule{Path: top + "/writable", Access: Writable}, Rule{Path: top + "/readable", Access: ReadOnly})
	spec.Dir = top
	return spec
}

func TestExplainFollowsOnlyWhatTheCommandSees(t *testing.T) {
	spec := linkedSpec(t)
	withMounts := NewView(spec)
	withoutMounts := &View{Spec: *spec}
	for _, c := range []struct {
		view      *View
		path, end string
		access    Access
	}{
		{withMounts, "writable/link/x", "readable/x", ReadOnly},
		{withMounts, "hidden/link/x", "hidden/link", Hidden},
		{withMounts, "hidden/../readable", "hidden", Hidden},
		{withoutMounts, "hidden/link/x", "readable/x", ReadOnly},
		{withoutMounts, "hidden/../readable", "readable", ReadOnly},
	} {
		end, rule := c.view.Explain(c.path)
		if end != spec.Dir+"/"+c.end || rule.Access != c.access {
			t.Errorf("%s (mounts: %t) ends at %s, which is %s", c.path, c.view.HasMounts, end, rule.Access)
		}
	}
}

func TestCanAlter(t *testing.T) {
	spec := linkedSpec(t)
	for path, want := range map[string]bool{"writable/x": true, "writable/link/x": true, "hidden/link/x": false} {
		if spec.CanAlter(spec.Dir+"/"+path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
	spec.Unmovable = []string{spec.Dir + "/writable/link"}
	if spec.CanAlter(spec.Dir + "/writable/link/x") {
		t.Error("an unmovable symlink counts as replaceable")
	}
}

func TestSetVariableKeepsTheOrderAndTheOldValue(t *testing.T) {
	var spec Spec
	for _, v := range []Variable{{Name: "B", Value: "old"}, {Name: "A"}, {Name: "B", Value: "new"}} {
		spec.SetVariable(v)
	}
	if !slices.Equal(spec.Env, []Variable{{Name: "A"}, {Name: "B", Value: "new"}}) {
		t.Errorf("the environment is %v", spec.Env)
	}
	if !slices.Equal(spec.Dropped, []Variable{{Name: "B", Value: "old"}}) {
		t.Errorf("dropped are %v", spec.Dropped)
	}
}
