package gitsettings

import (
	"os"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func TestAddresses(t *testing.T) {
	for text, want := range map[string][2]string{
		"https://u:p@a.example:8/x": {"a.example:8", ""},
		"git@a.example:x":           {"a.example", ""},
		"ssh://git@a.example/x":     {"a.example", ""},
		"./a:b":                     {"", "./a:b"},
		"file:///a":                 {"", "/a"},
		// git would not go where these seem to lead.
		"file:///a/%2e%2e":                {},
		"~/a":                             {},
		"ssh://a.example#@b.example/x":    {},
		"ssh://a.example/x@[b.example]/y": {},
		"a.example:x@[b.example]:y":       {},
	} {
		if a := parseAddress(text); a.host != want[0] || a.path != want[1] {
			t.Errorf("%s: got %+v", text, a)
		}
	}
	if parseAddress("https://u:p@A.example/x.git/").identity != parseAddress("https://a.example/x").identity {
		t.Error("a credential or a suffix makes another address")
	}
}

func TestSplit(t *testing.T) {
	const (
		origin = "[remote \"origin\"]\nurl = https://mine.example/a\n"
		up     = "[remote \"up\"]\nurl = https://other.example/a\nfetch = x\n"
		branch = "[branch \"a\"]\nremote = up\nmerge = b\n"
	)
	for name, c := range map[string]struct{ before, after, held string }{
		"harmless":      {"", "[user]\nname = A\n", ""},
		"both":          {"", "[user]\nname = A\n[alias]\na = b\n", "alias.a"},
		"removal":       {"[alias]\na = b\n", "", "alias.a"},
		"odd value":     {"", "[user]\nname = \"\x1b\"\n", "user.name"},
		"first remote":  {"", up, ""},
		"second remote": {origin, origin + up, ""},
		"upstream":      {origin, origin + up + branch, "branch.a.merge branch.a.remote"},
		"only remote":   {origin, up, "remote.origin.url remote.up.fetch remote.up.url"},
		"rename":        {origin, strings.Replace(origin, "origin", "mine", 1), ""},
	} {
		t.Run(name, func(t *testing.T) {
			top := hostfs.RealPath(t.TempDir())
			if err := os.Mkdir(top+"/.git", 0o700); err != nil {
				t.Fatal(err)
			}
			spec := &policy.Spec{}
			spec.Home, spec.StateDir = top, top+"/state"
			j := Judge{Spec: spec, IsNew: func(string) bool { return false }}
			j.Network = func() *policy.Network { return &spec.Network }
			split, err := j.Split(top+"/.git/config", c.before, c.after)
			var keys []string
			for _, setting := range split.Held {
				keys = append(keys, setting.Key)
			}
			if got := strings.Join(keys, " "); got != c.held || err != nil {
				t.Errorf("held %q: %v", got, err)
			}
		})
	}
}
