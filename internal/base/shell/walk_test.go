package shell

import (
	"slices"
	"strings"
	"testing"
)

// guess walks a script that inherits only the variable DIR, and returns what it found.
func guess(script string, budget Budget) []string {
	var found []string
	env := map[string]string{"DIR": "/dir"}
	given := &Guess{Home: "/home", Getenv: func(name string) string { return env[name] }, Budget: &budget}
	err := Walk(script, given, Visitor{
		Command:  func(words []string) { found = append(found, show(words...)) },
		FileTest: func(path string) { found = append(found, "test:"+show(path)) },
		Variable: func(name string) { found = append(found, "$"+name) },
		Redirect: func(path string, isOutput bool) {
			direction := "<"
			if isOutput {
				direction = ">"
			}
			found = append(found, direction+show(path))
		},
	})
	if err != nil {
		found = append(found, "error")
	}
	return found
}

func TestWalkWithAGuess(t *testing.T) {
	for script, want := range map[string]string{
		`a "$DIR/b" ${DIR}c $NONE/d ${DIR:-e}`:  "a,/dir/b,/dirc,?/d,? $DIR $DIR $NONE $DIR",
		`a ~/b "~/c" ~d *.go {e,f}`:             "a,/home/b,~/c,~d,*.go,{e,f}",
		`x=~/b; a $x`:                           "a,/home/b",
		`DIR=$DIR/b; a $DIR`:                    "$DIR a,/dir/b",
		`DIR=b$(c); a $DIR`:                     "c a,?",
		`export DIR; a $DIR`:                    "a,/dir $DIR",
		`for DIR in b; do a $DIR; done`:         "a,?",
		`read DIR; a $DIR`:                      "read,DIR a,?",
		"a <b >c >>~/d 2>&1 <<<e <<F\n$DIR\nF":  "a <b >c >/home/d $DIR",
		`[[ -f ~/a && -n b && -z c && d = e ]]`: "test:/home/a",
		`a '$DIR' # $DIR`:                       "a,$DIR",
		"a\n)\nb":                               "a error",
	} {
		if got := strings.Join(guess(script, 1000), " "); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestAGuessEndsWithItsBudget(t *testing.T) {
	script := "before; x=a;" + strings.Repeat("x=$x$x;", 60) + "after $x"
	if got := guess(script, 1000); !slices.Equal(got, []string{"before", "?,?"}) {
		t.Errorf("got %.100q", got)
	}
}

func TestAGuessSkipsWhatIsTooDeep(t *testing.T) {
	got := guess("deepest"+strings.Repeat("&&a", maxDepth)+"; last", 1<<20)
	if got[0] != "a" || got[len(got)-1] != "last" {
		t.Errorf("got %q first and %q last", got[0], got[len(got)-1])
	}
}
