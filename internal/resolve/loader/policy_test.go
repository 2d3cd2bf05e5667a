package loader

import (
	"errors"
	"maps"
	"testing"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

func TestLines(t *testing.T) {
	doc, err := parse("p", `# a = "comment" [x]
env = { set = { "A" = "x = [", B = '''
]''' }, pass = ["C",
  "D"] }
[ "fs" ]
"read" = [ # "
  "a\"#", """b"""",
  'c\',
]
hide = "d"`)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, entries := range doc.entries {
		for _, e := range entries {
			got[e.value] = e.origin.Line
		}
	}
	want := map[string]int{"A=x = [": 2, "B=]": 2, "C": 3, "D": 4, `a"#`: 7, `b"`: 7, `c\`: 8, "d": 10}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("extends = 'a'\n[fs]\nread = [\"a\",\n'b']\n[env]\nset = {A = 1}\npass = 'A*'\n[limits]\ntimeout = 1.5\nmemory = '2 GiB'\ncpus = 0.5")
	f.Add("\"\"\"\\")
	f.Add("[[a.b]]\n\"\" = 1979-05-27")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parse("p", text)
		if problem, ok := errors.AsType[*policy.Error](err); err != nil && (!ok || problem.Origin.Source != "p" || problem.Hint == "") {
			t.Errorf("an error without a file or a hint: %v", err)
		}
	})
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0.5": 500 * time.Millisecond, "2 min": 2 * time.Minute, " 1h 30M ": 90 * time.Minute,
		"1.5 hours": 90 * time.Minute, "250ms": 250 * time.Millisecond, "0": 0, "None": 0, "0.0000000001": 1,
	} {
		if got, err := config.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "1,5 s", "1:30", "1h30", "1 000", "s", "1e3", "NaN", "1..2", "5 months", "9999999999999 days"} {
		if got, err := config.ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"512m": 512 << 20, "512MB": 512 << 20, "512 Mi": 512 << 20, " 2 GiB ": 2 << 30, "2\u00a0gb": 2 << 30, "1.5G": 3 << 29, ".5t": 1 << 39,
		"64k": 64 << 10, "100 bytes": 100, "1073741824": 1 << 30,
	} {
		if got, err := parseSize(text, mebibyte); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
		if again, err := parseSize(policy.FormatSize(want), mebibyte); again != want || err != nil {
			t.Errorf("%d is written as %q", want, policy.FormatSize(want))
		}
	}
	for _, text := range []string{"", "512", "-1g", "1,5 GB", "1 000 MB", "GiB", "1e9", "1g 512m", "1..2g", "50%", "2 Gbit", "9999999999 TB"} {
		if got, err := parseSize(text, mebibyte); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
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
		if got, err := withValue(text, keyRead, `"new"`); got != want {
			t.Errorf("%q became %q (%v), want %q", text, got, err, want)
		}
	}
	if got, err := withValue("[limits]\ntimeout = 30\n", keyTimeout, `"1m"`); got != "[limits]\ntimeout = \"1m\"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
