package units

import (
	"os"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/hold"
)

// newRouter returns the Router of a project with these rules, whose paths are relative and sorted.
func newRouter(t *testing.T, rules ...policy.Rule) (r *Router, project string) {
	t.Helper()
	project = t.TempDir()
	view := &policy.View{}
	view.Rules = []policy.Rule{policy.DefaultRule, {Path: project, Access: policy.Writable, IsDir: true}}
	for _, rule := range rules {
		rule.Path = project + "/" + rule.Path
		if rule.Governs != "" {
			rule.Governs = project + "/" + rule.Governs
		}
		if err := os.MkdirAll(rule.Path, 0o700); err != nil {
			t.Fatal(err)
		}
		view.Rules = append(view.Rules, rule)
	}
	return &Router{
		Spec: view, Holder: hold.New(view, -1, nil), Follow: func() {},
		UnitWithoutRule: func(event.Change, event.Place) (hold.Unit, bool) { return hold.Unit{}, false },
	}, project
}

func TestTheUnitOfAPath(t *testing.T) {
	r, project := newRouter(t,
		policy.Rule{Path: "config", Access: policy.ReadOnly, Holds: true, GitConfig: true},
		policy.Rule{Path: "granted", Access: policy.ReadOnly, Holds: true},
		policy.Rule{Path: "granted/part", Access: policy.Writable},
		policy.Rule{Path: "hooks", Access: policy.ReadOnly, Holds: true},
		policy.Rule{Path: "hooks/inner", Access: policy.ReadOnly, Holds: true},
		policy.Rule{Path: "hooks/users", Access: policy.ReadOnly},
	)
	for name, want := range map[string]string{
		"hooks/a": project + "/hooks", "hooks/inner/a": project + "/hooks",
		"hooks/users/a": "", "granted/a": "", "config": "", "plain": "",
	} {
		if got := r.TargetAt(event.Create, event.Place{Path: project + "/" + name}).Unit; got != want {
			t.Errorf("%s has the unit %q, want %q", name, got, want)
		}
	}
}

func TestAUnitGoesOnlyWithWhatItGoverns(t *testing.T) {
	r, project := newRouter(t,
		policy.Rule{Path: "apps/web/.claude/skills", Access: policy.ReadOnly, Holds: true, Governs: "apps/web"},
		policy.Rule{Path: "tools/hooks", Access: policy.ReadOnly, Holds: true},
	)
	for dir, want := range map[string]bool{"/apps": true, "/apps/web": true, "/apps/web/.claude": false} {
		if got := r.goesWith(project+"/apps/web/.claude/skills", project+dir); got != want {
			t.Errorf("going with %s is %v", dir, got)
		}
	}
	if r.goesWith(project+"/tools/hooks", project+"/tools") {
		t.Error("the project's hooks go with their folder")
	}
}
