package shell

import (
	"slices"
	"testing"
)

func FuzzCommands(f *testing.F) {
	for _, seed := range []string{"git push 2>&1", `a {b,c} "$d" $'\n' ~ \*`, "f() { eval 'sh -c x'; }; [[ $(a) ]] && (( `b` ))", "a <<E\n$(b)\nE", "case x in (y) z;; esac", "a&b\xac"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		commands, err := Commands(text)
		if words, isAlone := Alone(text); isAlone && err == nil && (len(commands) == 0 || !slices.Equal(commands[0].Words, words[len(words)-len(commands[0].Words):])) {
			t.Errorf("%q stands alone, but the commands are %v", words, commands)
		}
	})
}
