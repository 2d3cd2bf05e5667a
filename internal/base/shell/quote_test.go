package shell

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// libraryFields expands a line of words with the parser's own library, which serves as a second opinion.
func libraryFields(t *testing.T, line string) []string {
	t.Helper()
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		words = append(words, word)
	}
	fields, err := expand.Fields(&expand.Config{}, words...)
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return fields
}

func TestQuoting(t *testing.T) {
	for _, c := range []struct{ text, want, wantPortable string }{
		{"", `''`, `''`},
		{"src/a_b-c.go", `src/a_b-c.go`, `src/a_b-c.go`},
		{"a=b:c", `a=b:c`, `'a=b:c'`},
		{"~/a b/$HOME/*", `'~/a b/$HOME/*'`, `'~/a b/$HOME/*'`},
		{"it's", `'it'\''s'`, `'it'\''s'`},
		{`\a'`, `'\a'\'''`, `\\'a'\'`},
		{"é", `'é'`, `'é'`},
		{"'\x1b[2J\n", `$'\'\x1b[2J\n'`, "\\''\x1b[2J\n'"},
		{"\u202e", `$'\u202e'`, "'\u202e'"},
	} {
		quoted, portable := Quote(c.text), QuotePortable(c.text)
		if quoted != c.want || portable != c.wantPortable {
			t.Errorf("%q: got %q and %q, want %q and %q", c.text, quoted, portable, c.want, c.wantPortable)
		}
		if got := libraryFields(t, quoted+" "+portable); !slices.Equal(got, []string{c.text, c.text}) {
			t.Errorf("%q: a shell reads %q", c.text, got)
		}
		if got := UnquotePortable(portable); got != c.text {
			t.Errorf("%q: unquoted as %q", c.text, got)
		}
	}
}

func TestQuoteLeavesNoByteUnprintable(t *testing.T) {
	for b := range 256 {
		quoted := Quote(string([]byte{'a', byte(b)}))
		if strings.ContainsFunc(quoted, func(r rune) bool { return r > '~' || !strconv.IsPrint(r) }) {
			t.Errorf("byte %#x: got %q", b, quoted)
		}
	}
}

func TestIsVariableName(t *testing.T) {
	for name, want := range map[string]bool{
		"_a1": true, "PATH": true, "": false, "1a": false, "a-b": false, "é": false,
	} {
		if got := IsVariableName(name); got != want {
			t.Errorf("%q: got %t", name, got)
		}
	}
}
