package guard

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func TestTheGuardWritesHarmlessSettingsInPlace(t *testing.T) {
	p := newProject(t).start()
	for _, gitDir := range []string{".git", "old/.git"} {
		before := identify(p.path(gitDir + "/config"))
		const shorter = "[gc]\n\tauto = 0\n"
		if v := p.setConfig(gitDir, shorter); !v.Done {
			t.Errorf("%s: got %+v", gitDir, v)
		}
		p.holds(gitDir+"/config", shorter)
		if identify(p.path(gitDir+"/config")) != before || hostfs.Exists(p.path(gitDir+"/config.lock")) {
			t.Errorf("%s: the config was replaced, or its lock file is left", gitDir)
		}
	}
	p.finishesWith()
}

func TestOtherChangesToAConfigAreRefused(t *testing.T) {
	const (
		editor   = "[core]\n\teditor = vi\n"
		promisor = "[remote \"o\"]\n\tpromisor = true\n"
	)
	for name, c := range map[string]struct{ before, after, key string }{
		"adding":     {"", harmfulSetting, "core.pager"},
		"removing":   {harmfulSetting, "", "core.pager"},
		"reordering": {editor + harmfulSetting, harmfulSetting + editor, "core.pager"},
		"bad syntax": {"", "[user]\n\tname = \"open\n", ""},
		"odd lines":  {"", "[user]\n\tname = A\\\nB\n", ""},
		"mirroring":  {"", "[remote \"o\"]\n\tmirror = true\n", "remote.o.mirror"},
		"a promisor": {promisor, promisor + "\turl = https://example.com\n", "remote.o.url"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write(".git/config", c.before)
			v := p.start().setConfig(".git", c.after)
			p.refuses(v, unix.EPERM, event.ReasonSetting, ".git/config")
			if v.Denial.Detail != c.key {
				t.Errorf("the denial names %q, want %q", v.Denial.Detail, c.key)
			}
			p.holds(".git/config", c.before)
		})
	}
}

func TestANewRepositoryMayHaveAPromisorThatTheCommandCanReach(t *testing.T) {
	p := newProject(t)
	rule, err := policy.ParseHostRule("allowed.example", policy.Origin{})
	p.must(err)
	p.spec.Network.Allow = []policy.HostRule{rule}
	p.start()
	for address, want := range map[string]bool{
		p.path("../visible"):             true,
		p.path("../hidden"):              false,
		"https://allowed.example/x":      true,
		"https://other.example/x":        false,
		"https://user@allowed.example/x": false,
		"ssh://allowed.example/x":        false,
	} {
		gitDir := fmt.Sprintf("clones/%x", sha256.Sum256([]byte(address)))
		p.gitInit(gitDir)
		v := p.setConfig(gitDir, "[remote \"o\"]\n\tpromisor = true\n\turl = "+address+"\n")
		if v.Done != want {
			t.Errorf("%s: got %+v", address, v)
		}
	}
}

func TestOnlyTheOwnersExecuteBitOfAConfigCanChange(t *testing.T) {
	p := newProject(t)
	p.must(unix.Chmod(p.path(".git/config"), 0o644))
	p.start()
	if v := p.guard.Chmod(p.at(".git/config"), 0o744); !v.Done || stateOf(p.path(".git/config")).mode != 0o744 {
		t.Errorf("got %+v", v)
	}
	p.refuses(p.guard.Chmod(p.at(".git/config"), 0o666), unix.EACCES, "", ".git/config")
}
