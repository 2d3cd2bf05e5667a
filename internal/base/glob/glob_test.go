package glob

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, star, name string
		want                bool
	}{
		{"", "*", "", true},
		{"a", "*", "ab", false},
		{"/repos/*", "*", "/repos/a/b", true},
		{"ab*ba", "*", "aba", false},
		{"a?[b]", "*", "a?[b]", true},
		{"a*\x00", "\x00", "a*bc", true},
		{"a*\x00", "\x00", "abc", false},
	} {
		if got := Match(c.pattern, c.star, c.name); got != c.want {
			t.Errorf("Match(%q, %q, %q) = %t", c.pattern, c.star, c.name, got)
		}
	}
}

func TestMatchAgreesWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(characters string) string {
		out := make([]byte, random.IntN(7))
		for i := range out {
			out[i] = characters[random.IntN(len(characters))]
		}
		return string(out)
	}
	for range 300 {
		pattern := text("ab*")
		expression := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$")
		for range 30 {
			name := text("ab")
			if got := Match(pattern, "*", name); got != expression.MatchString(name) {
				t.Fatalf("Match(%q, %q) = %t", pattern, name, got)
			}
		}
	}
}
