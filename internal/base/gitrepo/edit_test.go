package gitrepo

import "testing"

func TestSetConfigValuesKeepsAllElse(t *testing.T) {
	const text = "# mine\n[core]\n\tbare = false\n\tpager = less\n[remote \"a.b\"] url = x\n"
	for _, c := range []struct {
		key    string
		values []string
	}{
		{"core.pager", nil},
		{"core.pager", []string{"a\n[alias]\nx = !b", " c"}},
		{"remote.a.b.url", []string{"y"}},
		{"alias.co", []string{"checkout"}},
	} {
		got, err := SetConfigValues(text, c.key, c.values)
		entries, _ := ParseConfig(got)
		if err != nil || got[:7] != "# mine\n" || entries[0].Key() != "core.bare" {
			t.Errorf("%s: %q, %v", c.key, got, err)
		}
		if values := ConfigValues(got, c.key); len(values) != len(c.values) {
			t.Errorf("%s is %q", c.key, values)
		}
	}
	if _, err := SetConfigValues(text, "core.a\nb", []string{"x"}); err == nil {
		t.Error("a key with a newline was written")
	}
}
