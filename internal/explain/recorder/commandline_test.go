package recorder

import (
	"strings"
	"testing"

	"cordon/internal/base/shell"
)

func TestWhatAScriptNames(t *testing.T) {
	const docA, docs = "read ~/docs/a hidden --read ~/docs/a", "read ~/docs hidden --read ~/docs"
	inBothTiers(t, func(r *testRun) {
		for script, want := range map[string]string{
			"cat ~/docs/a":                        docA,
			"cat ../docs/a":                       docA,
			`d=$HOME/docs; wc < "$d/a"`:           docA,
			"sort --file=~/docs/a":                docA,
			"curl -d @~/docs/a":                   docA,
			"grep -A 3 word ~/docs/a":             docA,
			"grep -f ~/docs/a main.go":            docA,
			`python3 -c 'open("../docs/a")'`:      docA,
			`eval 'sh -c "cat ~/docs/a"'`:         docA,
			"[[ -f ~/docs/a ]]":                   docA,
			". ~/docs/a":                          docA,
			"~/docs/a":                            docA,
			"cat ~/docs/a\n)":                     docA,
			"cat ~/docs/*.txt":                    docs,
			"cp main.go ~/docs":                   "read ~/docs hidden --write ~/docs",
			"cat ~/.ssh/id_ed25519":               "read ~/.ssh/id_ed25519 secret",
			"$EDITOR main.go":                     "env EDITOR hidden --env EDITOR",
			"printenv API_TOKEN":                  "env API_TOKEN secret",
			`node -e 'f(process.env.API_TOKEN)'`:  "env API_TOKEN secret",
			"cat main.go ~/tools/cc ~/docs/none":  "",
			"echo ~/docs/a # cat ~/docs/b":        "",
			"grep ~/docs/a main.go":               "",
			"tar --exclude ~/docs/a":              "",
			"cd src; cat ../docs/a":               "",
			"cat $(dirname x)/../docs/a":          "",
			"cat <<END\n~/docs/a\nEND":            "",
			"EDITOR=vi; $EDITOR $NONE $HOME $FOO": "",
		} {
			r.reset()
			r.Started([]string{"bash", "-c", script})
			if got := strings.Join(r.describe(r.Summary(true, true).Denials), "; "); got != want {
				r.t.Errorf("%q: got %q, want %q", script, got, want)
			}
		}
	})
}

func TestReadingAScriptIsBounded(t *testing.T) {
	r := newTestRun(t, "mounted")
	tooDeep := "cat ~/docs/a"
	for range maxNestedScripts {
		tooDeep = "sh -c " + shell.Quote(tooDeep)
	}
	r.Started([]string{"sh", "-c", tooDeep})
	r.wantDenials()

	r.reset()
	r.Started([]string{"sh", "-c", "cat ~/docs/a; x=a;" + strings.Repeat("x=$x$x;", 60) + "cat ~/docs/b"})
	r.wantDenials("read ~/docs/a hidden --read ~/docs/a")
}

func TestRedirectionsCountOnlyIfChangesWereNotWatched(t *testing.T) {
	inBothTiers(t, func(r *testRun) {
		r.Started([]string{"sh", "-c", "date > ../tools/cc; date > out"})
		r.wantDenials()
		r.guessChanges()
		r.wantDenials("write ~/tools/cc read-only --write ~/tools/cc")
	})
}

func TestAnArgumentInAPrivateDirectoryMayBeAnOutput(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.Passed(r.process("tool @/scratch/input"), r.view.Dir)
	got := r.describe(r.Summary(true, true).Denials)
	if len(got) != 1 || !strings.HasPrefix(got[0], "read @/scratch/") {
		t.Errorf("with the watch: got %q", got)
	}
	if got := r.Summary(false, true).Denials; len(got) != 0 {
		t.Errorf("without it: got %+v", got)
	}
}
