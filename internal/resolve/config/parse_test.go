package config

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

func TestEachValueKnowsItsLine(t *testing.T) {
	doc, err := Parse("p", `# a = "comment" [x]
env = { set = { "A" = "x = [", B = '''
]''' }, pass = ["C",
  "D"] }
[ "fs" ]
"read" = [ # "
  "a\"#", """b"""",
  'c\',
]
hide = "d"`)
	check(t, err)
	got := map[string]int{}
	for _, entries := range doc.entries {
		for _, e := range entries {
			got[e.Value] = e.Origin.Line
		}
	}
	want := map[string]int{"A=x = [": 2, "B=]": 2, "C": 3, "D": 4, `a"#`: 7, `b"`: 7, `c\`: 8, "d": 10}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestMistakesSayWhereWhatAndHow(t *testing.T) {
	const credential = "[[credential]]\nenv = 'A'\nfrom.env = 'B'\n"
	for _, c := range []struct {
		text        string
		line        int
		cause, hint string
	}{
		{"[fs]\nraed = 'a'", 2, `unknown key "fs.raed"`, `did you mean "read"?`},
		{"[env]\nhide = 'a'", 2, `unknown key "env.hide"`, `did you mean "hide", under [fs]?`},
		{"[fs]\ntier = 'full'", 2, `unknown key "fs.tier"`, "above the first [table]"},
		{"[limit]\npids = 1", 1, `unknown key "limit"`, "did you mean [limits]?"},
		{"[[credentials]]", 1, "unknown key", "did you mean [[credential]]?"},
		{"zzzzzzzz = 1", 1, "unknown key", "the keys are extends, tier, fs.read"},
		{"fs = 1", 1, "fs takes a table, but here is a number", "[fs] on a line"},
		{"[fs]\nread = [true]", 2, "takes a list of strings, but here is true or false", `read = ["one", "two"]`},
		{"[fs]\nhide = [\n'a',\n'b ']", 4, "begins or ends with a space", `write "b"`},
		{"[fs]\nread = [“a”]", 2, "typographic quote", "straight quotes"},
		{"[fs]\nread\u00a0= 'a'", 2, "a no-break space", "spaces again"},
		{"[fs]\n[fs]", 2, "already", "each [table] once"},
		{"\xff\xfet\x00", 1, "UTF-16", "save it as UTF-8"},
		{"limits.memory = 512", 1, `"512" has no unit`, `"512m"`},
		{"limits.pids = 0", 1, "nothing at all or no limit", `"none"`},
		{"tier = 'best'", 1, `"best" is not a tier`, `"full", "reduced"`},
		{"commands.deny = 'a; b'", 1, "not a pattern for one command", "no quotes or operators"},
		{credential, 1, `lacks "hosts"`, "each needs"},
		{credential + "hosts = '*'", 4, "hosts that you have not named", "name the hosts"},
		{credential + "hosts = 'a.example'\nmethods = []", 5, "is empty", "leave the key out"},
		{"[[approval]]\ncommand = 'a'\ngrant = { session = {} }", 3, "unknown key", "fs, env, net, limits"},
	} {
		_, err := Parse("p", c.text)
		got := asMistake(t, err)
		if got.Origin.Line != c.line || !strings.Contains(got.Cause, c.cause) || !strings.Contains(got.Hint, c.hint) {
			t.Errorf("%q: got %+v", c.text, *got)
		}
	}
}

func TestAMistakeDoesNotRepeatAPastedSecret(t *testing.T) {
	for _, text := range []string{
		"env.pass = 'TOKEN=dummy-secret'",
		"[[credential]]\nenv = 'A'\nfrom.env = 'dummy-secret'\nhosts = 'a.example'",
	} {
		_, err := Parse("p", text)
		if got := asMistake(t, err); strings.Contains(got.Cause+got.Hint, "dummy-secret") {
			t.Errorf("%q: got %+v", text, *got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("extends = 'a'\n[fs]\nread = [\"a\",\n'b']\n[env]\nset = {A = 1}\npass = 'A*'\n" +
		"[limits]\ntimeout = 1.5\nmemory = '2 GiB'\ncpus = 0.5")
	f.Add("[[credential]]\nenv = 'A'\nfrom = {file = 'f'}\nhosts = 'a.example'\n" +
		"[[approval]]\ncommand = 'git *'\ngrant.net.allow = 'a.example'")
	f.Add("\"\"\"\\")
	f.Add("[[a.b]]\n\"\" = 1979-05-27")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse("p", text)
		if err == nil {
			merge(t, &Layer{Document: doc}, &Layer{Document: doc, NarrowsOnly: true})
			return
		}
		if mistake, ok := errors.AsType[*policy.Error](err); !ok || mistake.Origin.Source != "p" || mistake.Hint == "" {
			t.Errorf("an error without a file or a hint: %v", err)
		}
	})
}

// FuzzQuoteTOML checks that what cordon writes into a policy is read back as the same text.
func FuzzQuoteTOML(f *testing.F) {
	f.Add("a\"\\\n\x1b\u202eé")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
		got := layerOf(t, "env.set.A = "+QuoteTOML(text), false).Entries(KeySet)
		if len(got) != 1 || got[0].Value != "A="+text {
			t.Errorf("%q was read as %+v", text, got)
		}
	})
}
