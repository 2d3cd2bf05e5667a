package describe

import (
	"strings"
	"testing"
	"time"

	"cordon/internal/base/policy"
)

func newView(t *testing.T) *policy.View {
	t.Helper()
	flag := policy.FlagOrigin("flag", "")
	hostRule := func(text string) policy.HostRule {
		rule, err := policy.ParseHostRule(text, flag)
		if err != nil {
			t.Fatal(err)
		}
		return rule
	}
	return &policy.View{Spec: policy.Spec{
		Home: "/made-up", Workspace: "/made-up/p", Dir: "/made-up/p",
		Rules: []policy.Rule{
			{Path: "/made-up", Access: policy.Private, Lifetime: policy.ForRun, Origin: flag},
			{Path: "/made-up/cache", Access: policy.Cached, Origin: flag},
			{Path: "/made-up/p", Access: policy.Writable, Origin: flag},
		},
		Absent: []policy.Rule{{Path: "/made-up/p/.envrc", Access: policy.ReadOnly, Origin: flag}},
		Network: policy.Network{
			Allow: []policy.HostRule{hostRule("git.example:22")},
			Deny:  []policy.HostRule{hostRule("bad.example")},
		},
		Env:     []policy.Variable{{Name: "TOKEN", Value: "dummy-secret", Origin: flag}},
		Timeout: time.Minute, TimeoutOrigin: flag,
		Limits: map[policy.Resource]policy.Limit{
			policy.Memory: {Amount: 1 << 30, Origin: flag, Auto: true, AutoOrigin: flag},
			policy.Pids:   {Origin: flag},
		},
	}}
}

func TestPolicyShowsTheSettingsButNoValueOfAVariable(t *testing.T) {
	var out strings.Builder
	if err := Policy(&out, newView(t), "some"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"workspace: ~/p\ntier: some\nsession: ephemeral\n", "deny   bad.example", "timeout: 1m0s (--flag)\n",
		" (--flag) and auto (--flag)\n", "pids: none (--flag)\n", "disk: none\n", "log: off\n", "  TOKEN  --flag\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "dummy-secret") {
		t.Error("a variable's value is shown")
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct{ word, verdict, last string }{
		{"src", "~/p/src: writable", "rule  ~/p (--flag)"},
		{"~/.ssh", "~/.ssh: hidden", "discarded after the run"},
		{"~/cache/a", "~/cache/a: read-only", "kept in the session"},
		{".envrc", "~/p/.envrc: read-only", "the command may not create it"},
		{"main.rs", "~/p/main.rs: writable", "for a host of this name, write main.rs:443"},
		{"ssh://git.example/a", "git.example:22: allowed", "on loopback or link-local"},
		{"git.example", "git.example: allowed on port 22", "on loopback or link-local"},
		{"bad.example", "bad.example: refused", "rule  --flag"},
		{"other.example:443", "other.example:443: refused", "allow it with --net other.example"},
		{"localhost:5432", "127.0.0.1:5432: refused", "allow it with --host-port 5432"},
	} {
		var out strings.Builder
		err := Verdicts(&out, newView(t), []string{c.word})
		got := out.String()
		if err != nil || !strings.HasPrefix(got, c.verdict+"\n") || !strings.HasSuffix(got, c.last+"\n") {
			t.Errorf("%s: got %q, %v", c.word, got, err)
		}
	}
}
