package gitrepo

import "testing"

func TestIsHarmless(t *testing.T) {
	for text, want := range map[string]bool{
		`[user] name = A`:                          true,
		`[user "sub"] name = A`:                    false,
		`[advice] anything = false`:                true,
		`[color "diff"] meta = blue`:               true,
		`[core] pager = less`:                      false,
		`[include] path = other`:                   false,
		`[branch "topic"] merge = refs/heads/x`:    true,
		`[branch "-x"] merge = refs/heads/x`:       false,
		`[submodule "../x"] active = true`:         false,
		`[submodule "s"] update = rebase`:          true,
		`[submodule "s"] update = !run-me`:         false,
		`[extensions] refStorage = reftable`:       true,
		`[extensions] refStorage = files:///tmp`:   false,
		`[remote "o"] url = https://example.com/x`: true,
		`[remote "o"] url = git@example.com:x`:     true,
		`[remote "o"] url = ../x`:                  true,
		`[remote "o"] url = ext::run-me`:           false,
		`[remote "o"] url = helper://x`:            false,
		`[remote "o"] url = ssh://-oOption/x`:      false,
		`[remote "o"] url = -oOption`:              false,
		`[remote "o"] url = a\nb`:                  false,
		`[remote "o"] mirror = true`:               false,
	} {
		entries, _ := ParseConfig(text)
		if got := entries[0].IsHarmless(); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestAddsOnlyPlainLines(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{"", "[a]\n\tk = v\n", true},
		{"", `k = v\\`, true},
		{"", `k = v\`, false},
		{"", "k = a\rb", false},
		{"k = a\rb\n", "k = a\rb\nl = 1\n", true},
	} {
		if got := AddsOnlyPlainLines(c.before, c.after); got != c.want {
			t.Errorf("%q to %q: got %t", c.before, c.after, got)
		}
	}
}

func TestPromisors(t *testing.T) {
	entries, _ := ParseConfig(`
		[remote "plain"] url = a
		[remote "marked"] url = b
		[remote "marked"] promisor = true
		[extensions] partialClone = named`)
	got := Promisors(entries)
	urls, isNamed := got["named"]
	if len(got) != 2 || !isNamed || len(urls) != 0 || len(got["marked"]) != 1 || got["marked"][0].Value != "b" {
		t.Errorf("got %v", got)
	}
}
