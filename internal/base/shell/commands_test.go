package shell

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// show joins words with commas, and writes each unknown part as a question mark.
func show(words ...string) string { return strings.ReplaceAll(strings.Join(words, ","), Unknown, "?") }

func TestCommands(t *testing.T) {
	// In the results, those that the shell runs itself are in parentheses.
	for script, want := range map[string]string{
		"a 1; b | c && d &":                  "a,1 b c d",
		"if a; then b; else c; fi # d":       "a b c",
		"x=$(a) y[$(b)]=1; z=($(c))":         "a b c",
		"a <(b) >$(c) <<E\n`d`\nE":           "a,? b c d",
		"[[ $(a) ]] && (( $(b) ))":           "a b",
		"f; f() { a; }; cd /":                "(f) a (cd,/)",
		"exec command git push":              "git,push",
		"command -v git":                     "(command,-v,git)",
		`eval 'a 1' 2`:                       "(eval,a 1,2) a,1,2",
		`bash -o pipefail -ec 'sh -c a'`:     "bash,-o,pipefail,-ec,sh -c a sh,-c,a a",
		`sh -c "a $x"`:                       "sh,-c,a ?",
		`g"i"t 'pu'\sh "\$\a" $'b' "*" \* [`: `git,push,$\a,b,*,*,[`,
		`x=1; a $x b/*.go {c,d} ~/e f=~/g`:   "a,?,b/?.go,?,?/e,f=?/g",
		`a b$'\x63' $((1)) [d]`:              "a,?,?,?d]",
	} {
		commands, err := Commands(script)
		var got []string
		for _, command := range commands {
			text := show(command.Words...)
			if command.IsShells {
				text = "(" + text + ")"
			}
			got = append(got, text)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %q and %v, want %q", script, got, err, want)
		}
	}
}

func TestCommandsFailsIfItCannotReadAll(t *testing.T) {
	for name, script := range map[string]string{
		"a syntax error":         "a\n)\ngit push",
		"one in an inner script": "sh -c 'if'; a",
		"invalid UTF-8":          "a&b\xac",
		"too many shells":        strings.Repeat("eval ", maxNestedScripts+1) + "git push",
		"too much nesting":       strings.Repeat("$(", 5000) + "git push" + strings.Repeat(")", 5000),
		"too many operators":     strings.Repeat("a&&", 2*maxOperators) + "git push",
	} {
		if _, err := Commands(script); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestCommandsSkipsNothingThatIsDeep(t *testing.T) {
	// The first command of a chain is the deepest in its syntax tree.
	commands, err := Commands("git push" + strings.Repeat("&&a", 2*maxDepth))
	if err != nil || len(commands) != 2*maxDepth+1 || show(commands[0].Words...) != "git,push" {
		t.Errorf("got %d commands and %v", len(commands), err)
	}
}

func TestAlone(t *testing.T) {
	if words, isAlone := Alone(`git push "a b" 2>&1 # why`); !isAlone || show(words...) != "git,push,a b" {
		t.Errorf("got %q, %t", words, isAlone)
	}
	for _, script := range []string{
		"", "a; b", "a | b", "a && b", "! a", "a &", "(a)", "x=1 a", "x=1", "a >f", "a 1>&2", "a 2>f", "a $x", "a $(b)",
		"a *", "a ~", "a {b,c}", "a\n)",
	} {
		if words, isAlone := Alone(script); isAlone {
			t.Errorf("%q: got %q", script, words)
		}
	}
}

// The words of an approved command run without a shell, so they must be those that a shell would have passed.
func TestKnownWordsAreWhatAShellWouldPass(t *testing.T) {
	pieces := []string{
		"a", " ", "=", ",", "{", "}", "]", "~", "*", `\ `, `\\`, `\'`, `\*`, `\a`, `''`, `'a \'`, `'$x'`, `""`, `"'*"`,
		`"\a"`, `"\\"`, `"\""`, `"\$x"`, `$'a b'`, `$"a"`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 2000 {
		script := "run "
		for range 1 + random.IntN(6) {
			script += pieces[random.IntN(len(pieces))]
		}
		words, isAlone := Alone(script)
		if !isAlone {
			continue
		}
		compared++
		if want := libraryFields(t, script); !slices.Equal(words, want) {
			t.Errorf("%s: got %q, want %q", script, words, want)
		}
	}
	if compared < 1000 {
		t.Errorf("only %d scripts had known words", compared)
	}
}

func TestOf(t *testing.T) {
	for line, want := range map[string]string{
		"sh -c script name":                  "script",
		"/bin/bash --norc -lc script":        "script",
		"bash -o pipefail +O glob -c script": "script",
		"sh file -c other":                   "",
		"sh -c":                              "",
		"python -c code":                     "",
		"":                                   "",
	} {
		script, found := Of(strings.Fields(line))
		if found != (want != "") || found && script != want {
			t.Errorf("%q: got %q, %t", line, script, found)
		}
	}
}

func FuzzCommands(f *testing.F) {
	f.Add("git push 2>&1")
	f.Add(`a {b,c} "$d" $'\n' ~ \*`)
	f.Add("f() { eval 'sh -c x'; }; [[ $(a) ]] && (( `b` ))")
	f.Add("a <<E\n$(b)\nE")
	f.Add("case x in (y) z;; esac")
	f.Add("a&b\xac")
	f.Fuzz(func(t *testing.T, script string) {
		guess(script, 1<<16) // it must not panic

		commands, err := Commands(script)
		words, isAlone := Alone(script)
		if err != nil || !isAlone {
			return
		}
		// Commands drops a leading exec, so it may have only the last of the words.
		if len(commands) == 0 || !strings.HasSuffix(show(words...), show(commands[0].Words...)) {
			t.Errorf("%q stands alone, but the commands are %v", words, commands)
		}
	})
}
