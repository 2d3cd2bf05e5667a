package display

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "a" \ b`: `naïve "a" \ b`,
		"a\nb\x1b[2J":   `a\nb\x1b[2J`,
		"\u202e\u009b":  `\u202e\u009b`,
		"\xff\ufffd":    `\xff` + "\ufffd",
	} {
		if got := Printable(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0.0 kB", 999_940: "999.9 kB", 999_960: "1.0 MB", 2e15: "2000.0 TB"} {
		if got := Size(bytes); got != want {
			t.Errorf("%d is written as %q, want %q", bytes, got, want)
		}
	}
}

func TestACellCannotForgeARowOrAColumn(t *testing.T) {
	var table Table
	table.Row("heading:")
	table.Row("", "a\tb", "c\nd")
	table.Row("", "e", "f")
	var out strings.Builder
	const want = "heading:\n  a\\tb  c\\nd\n  e     f\n"
	if err := table.Print(&out); err != nil || out.String() != want {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestJSONIsPrintableAndMeansTheSame(t *testing.T) {
	text := "<é>\x7f\u009b\U000e0001"
	var out strings.Builder
	const line = `"<é>\u007f\u009b\udb40\udc01"` + "\n"
	if err := JSONLines(&out, &text, &text); err != nil || out.String() != line+line {
		t.Errorf("got %q, %v", &out, err)
	}
	var decoded string
	if err := json.NewDecoder(strings.NewReader(out.String())).Decode(&decoded); err != nil || decoded != text {
		t.Errorf("it decodes to %q, %v", decoded, err)
	}
}

func TestPatchWriter(t *testing.T) {
	parts := []string{"diff a b\n--- a\n@@ 1\n-o", "ld\n+\tnew\x1b\n same\n"}
	for colour, want := range map[bool]string{
		false: "diff a b\n--- a\n@@ 1\n-old\n+\tnew\\x1b\n same\n",
		true: "\x1b[1mdiff a b\x1b[m\n\x1b[1m--- a\x1b[m\n\x1b[36m@@ 1\x1b[m\n" +
			"\x1b[31m-old\x1b[m\n\x1b[32m+\tnew\\x1b\x1b[m\n same\n",
	} {
		var out strings.Builder
		writer := &PatchWriter{To: &out, Colour: colour}
		for _, part := range parts {
			if _, err := io.WriteString(writer, part); err != nil {
				t.Fatal(err)
			}
		}
		if out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}
