package gitrepo

import (
	"strings"
	"testing"
)

func TestEditConfigKeepsAllElse(t *testing.T) {
	const (
		core   = "# mine\n[core]\n\tbare\n\tPager = less ; why\n"
		remote = "[remote \"a.b\"]\n\turl = x\n"
	)
	for _, c := range []struct {
		edits Values
		want  string
	}{
		{Values{"core.pager": nil}, "# mine\n[core]\n\tbare\n" + remote},
		{
			Values{"core.bare": {"a\n[b]", " c"}},
			strings.Replace(core, "bare", "bare = a\\n[b]\n\tbare = \" c\"", 1) + remote,
		},
		{Values{"core.editor": {"vi"}}, core + "\teditor = vi\n" + remote},
		{Values{"remote.a.b.url": nil, "alias.none": nil}, core},
		{Values{"alias.co": {"checkout"}}, core + remote + "[alias]\n\tco = checkout\n"},
	} {
		if got, err := EditConfig(core+remote, c.edits); got != c.want || err != nil {
			t.Errorf("%q: %q, %v", c.edits, got, err)
		}
	}
}

func TestEditConfigTakesEverySpelling(t *testing.T) {
	for _, text := range []string{
		"", "[a] b=1", "\ufeff[a]\r\nb = 1\\\r\n2\r\n", "[a][c]d\n[A]b # x", "[a]\nb=1\n[a]\nb=2\nc",
	} {
		if _, isExact := ParseConfig(text); !isExact {
			continue
		}
		got, err := EditConfig(text, Values{"a.b": {"new"}, "a.z": {"#"}})
		if changes := ConfigValues(text).ChangesTo(ConfigValues(got)); err != nil || len(changes) != 2 {
			t.Errorf("%q became %q: %v", text, got, err)
		}
	}
	if _, err := EditConfig("", Values{"core.a\nb": {"x"}}); err == nil {
		t.Error("a key with a newline was written")
	}
}
