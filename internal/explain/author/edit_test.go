package author

import (
	"testing"

	"cordon/internal/base/policy"
)

func TestAddingAValueKeepsTheRest(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "[fs]\nread = [\"new\"]\n",
		"[env]\npass = 'A'":                  "[env]\npass = 'A'\n\n[fs]\nread = [\"new\"]\n",
		"# [fs]\n[fs] # c\n# read = []\n":    "# [fs]\n[fs] # c\nread = [\"new\"]\n# read = []\n",
		"[fs]\r\nread = [\r\n  'a',\r\n]":    "[fs]\r\nread = [\r\n  \"new\",\r\n  'a',\r\n]",
		"[fs]\nread = []":                    "[fs]\nread = [\"new\"]",
		"[fs]\nread = 'a' # c":               "[fs]\nread = ['a', \"new\"] # c",
		"[fs]\nread = ['new']":               "[fs]\nread = ['new']",
		"fs.hide = 'read = ['":               "fs.read = [\"new\"]\nfs.hide = 'read = ['",
		"fs = { hide = 'a' }":                "fs = { read = [\"new\"], hide = 'a' }",
		"\ufeff[ fs ]\n\"read\" = [ \"a\" ]": "\ufeff[ fs ]\n\"read\" = [\"new\",  \"a\" ]",
	} {
		if got, err := withValue(text, policy.GrantRead, `"new"`); got != want {
			t.Errorf("%q became %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestAKeyWithOneValueGetsItReplaced(t *testing.T) {
	got, err := withValue("[limits]\ntimeout = 30\n", policy.GrantTimeout, `"1m"`)
	if got != "[limits]\ntimeout = \"1m\"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABrokenPolicyIsNotEdited(t *testing.T) {
	if got, err := withValue("[fs]\nraed = 'a'", policy.GrantRead, `"new"`); err == nil {
		t.Errorf("got %q", got)
	}
}
