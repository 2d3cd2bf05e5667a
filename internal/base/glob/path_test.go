package glob

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestMatchPath(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"**/*.pem", "a.pem", true},
		{"**/*.pem", "a/b/.c.pem", true},
		{"*.pem", "a/b.pem", false},
		{"a/**", "a", true},
		{"a/**", "ab", false},
		{"a/**/b", "a/b", true},
		{"a/**/b", "a/b/c", false},
		{"a**b", "a/b", false},
		{"app/[id]", "app/[id]", true},
		{"*", "a\n\xff", true},
		// A matcher that tried every way to share the names out would never finish this.
		{strings.Repeat("**/a/", 100) + "b", strings.Repeat("a/", 2000) + "c", false},
	} {
		if got := MatchPath(c.pattern, c.path); got != c.want {
			t.Errorf("MatchPath(%q, %q) = %t", c.pattern, c.path, got)
		}
	}
}

func TestMatchPathAgreesWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pathOf := func(names ...string) string {
		out := make([]string, 1+random.IntN(5))
		for i := range out {
			out[i] = names[random.IntN(len(names))]
		}
		return strings.Join(out, "/")
	}
	translate := strings.NewReplacer("**/", "([^/]+/)*", "*", "[^/]*")
	for range 300 {
		pattern := pathOf("a", "b", "*", "a*", "**", "**")
		expression := regexp.MustCompile("^" + translate.Replace(pattern+"/") + "$")
		for range 50 {
			path := pathOf("a", "b", "ab")
			if got := MatchPath(pattern, path); got != expression.MatchString(path+"/") {
				t.Fatalf("MatchPath(%q, %q) = %t", pattern, path, got)
			}
		}
	}
}
