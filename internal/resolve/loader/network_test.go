package loader

import (
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

func TestHostsFileKeepsOnlyLoopback(t *testing.T) {
	rule, _ := policy.ParseHostRule("*.allowed.example", policy.Origin{})
	n := &policy.Network{Allow: []policy.HostRule{rule}}
	got, own := loopbackNames(n, "127.0.0.1 localhost app.test a.allowed.example box\n192.0.2.1 far\n0.0.0.0 ads\nff02::1 ip6-allnodes\n", "box")
	if got != "127.0.0.1 localhost app.test box\n0.0.0.0 ads\nff02::1 ip6-allnodes\n" || strings.Join(own, " ") != "box app.test" {
		t.Errorf("got %q and %q", got, own)
	}
}

func TestMachineNameLeadsToLoopback(t *testing.T) {
	for hosts, want := range map[string]string{
		"127.0.1.1 box\n":                    "127.0.1.1 box\n",
		"192.0.2.7 box.example box\n::1 a\n": "127.0.1.1 box.example box\n::1 a\n",
		"127.0.0.1 localhost # box":          "127.0.0.1 localhost # box\n127.0.1.1 box\n",
	} {
		if got, _ := loopbackNames(new(policy.Network), hosts, "box"); got != want {
			t.Errorf("%q became %q", hosts, got)
		}
	}
}
