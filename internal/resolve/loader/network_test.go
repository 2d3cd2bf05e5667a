package loader

import (
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

func FuzzCredentials(f *testing.F) {
	f.Add("[net]\nallow = ['a.example']\nhost_ports = [1]\n[[credential]]\nenv = 'A'\nfrom.command = ['a']\nhosts = 'a.example'\npaths = ['/a/*']\nttl = 3")
	f.Add("credential = [{env = 'A', from = {file = 'a'}, hosts = ['b'], methods = ['get']}, {}]")
	f.Add("credential.env = 1")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := parse("p", text)
		if err != nil {
			return
		}
		for _, c := range doc.credentials {
			if c.Env == "" || len(c.Hosts) == 0 || c.From.Variable+c.From.File == "" && len(c.From.Command.Argv) == 0 {
				t.Errorf("%q gave %v", text, &c)
			}
		}
	})
}

func TestHostsFileKeepsOnlyLoopback(t *testing.T) {
	rule, _ := policy.ParseHostRule("*.allowed.example", policy.Origin{})
	n := &policy.Network{Allow: []policy.HostRule{rule}}
	got, own := loopbackNames(n, "127.0.0.1 localhost app.test a.allowed.example box\n192.0.2.1 far\n0.0.0.0 ads\nff02::1 ip6-allnodes\n", "box")
	if got != "127.0.0.1 localhost app.test box\n0.0.0.0 ads\nff02::1 ip6-allnodes\n" || strings.Join(own, " ") != "box app.test" {
		t.Errorf("got %q and %q", got, own)
	}
}
