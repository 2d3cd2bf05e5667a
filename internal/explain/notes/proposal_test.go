package notes

import (
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func TestCover(t *testing.T) {
	view := newView(t, "keys/server.key")
	addRule(view, policy.Rule{Path: view.Home + "/mixed/c", Access: policy.Hidden})
	// Each word is a grant, such as read:a for reading ~/a.
	for given, want := range map[string]string{
		"read:d/b read:d/a read:d/a":                         "read:d/a read:d/b",
		"read:d/a read:d/b read:d/c":                         "read:d",
		"read:d/a read:d/b write:d/c":                        "read:d/a read:d/b write:d/c",
		"write:d read:d read:d/e/f write:d/g":                "write:d",
		"read:d write:d/a":                                   "read:d write:d/a",
		"read:d/a read:d/b read:d/c/1 read:d/c/2 read:d/c/3": "read:d",
		"read:a read:b read:c":                               "read:a read:b read:c",
		"read:mixed/a read:mixed/b read:mixed/c":             "read:mixed/a read:mixed/b read:mixed/c",
		"read:keys/a read:keys/b read:keys/c":                "hide:keys/server.key read:keys",
	} {
		grants := []policy.Grant{{}}
		for word := range strings.FieldsSeq(given) {
			key, path, _ := strings.Cut(word, ":")
			grants = append(grants, policy.Grant{Key: policy.GrantKey("fs." + key), Value: view.Home + "/" + path})
		}
		var got []string
		for _, g := range newWriter(view).cover(grants) {
			got = append(got, strings.TrimPrefix(string(g.Key), "fs.")+":"+strings.TrimPrefix(g.Value, view.Home+"/"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestAProposal(t *testing.T) {
	view := newView(t)
	home := view.Home
	addRule(view, policy.Rule{Path: home + "/mine", Origin: policy.FileOrigin("p.toml", 2, "fs.hide")})
	addRule(view, policy.Rule{Path: home + "/tools", Access: policy.ReadOnly})
	readFlag := policy.FlagOrigin("read", "fs.read")
	addRule(view, policy.Rule{Path: home + "/asked", Access: policy.ReadOnly, Origin: readFlag})
	write := func(path string) event.Denial {
		return granted(denied(event.KindWrite, event.ReasonReadOnly, home+path, ""), policy.GrantWrite)
	}
	denials := []event.Denial{
		hiddenFile(home + "/data/a"), hiddenFile(home + "/data/b"), hiddenFile(home + "/data/c"),
		granted(denied(event.KindRead, event.ReasonSecret, home+"/data/deep/id_rsa", ""), policy.GrantRead),
		hiddenFile(home + "/mine"), hiddenFile(home + "/star*"),
		write("/tools"), write("/asked"),
		granted(denied(event.KindEnv, event.ReasonHidden, "EDITOR", ""), policy.GrantEnv),
		granted(denied(event.KindTimeout, event.ReasonEnded, "2m0s", ""), policy.GrantTimeout),
		denied(event.KindSyscall, event.ReasonClosed, "ptrace", ""),
	}
	const want = `[fs]
read = [
  "~/data",
  # "~/data/deep/id_rsa", # a secret: only you can decide
  # "~/mine", # instead, remove the rule against it (fs.hide, p.toml:2)
  # "~/star*", # a policy cannot spell this name exactly
]
write = [
  "~/asked",
  "~/tools", # the host may execute what is written here
]
hide = ["~/data/deep/id_rsa"]

[env]
pass = ["EDITOR"]

[limits]
timeout = "2m0s"

# tool may not make the system call ptrace (rule); no flag allows it
`
	if got := Propose(denials, view).TOML(strings.TrimSpace); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := Propose(nil, view).TOML(strings.TrimSpace); got != "# Nothing was refused.\n" {
		t.Errorf("got %q", got)
	}
}
