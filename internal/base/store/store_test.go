package store

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNamesAreTheStartOfTheSHA256(t *testing.T) {
	if got := Name("abc"); got != "ba7816bf8f01cfea" {
		t.Errorf("Name gives %s", got)
	}
	if got := LongName("abc"); got != "ba7816bf8f01cfea414140de5dae2223" {
		t.Errorf("LongName gives %s", got)
	}
}

func TestAppendCreatesAPrivateFile(t *testing.T) {
	path := t.TempDir() + "/new/list"
	if text, err := Read(path, 100); text != "" || err != nil {
		t.Errorf("a missing file reads as %q, %v", text, err)
	}
	must(t, Append(path, "a\n"))
	must(t, Append(path, "b\n"))
	if text, err := Read(path, 100); text != "a\nb\n" || err != nil {
		t.Errorf("the file reads as %q, %v", text, err)
	}
	if _, err := Read(path, 3); err == nil {
		t.Error("a file over the limit was read")
	}
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestALineKeepsEveryByte(t *testing.T) {
	line := Line("a \"b\"", "/c\n\xff")
	if want := `1 "a \"b\"" "/c\n\xff"` + "\n"; line != want {
		t.Errorf("got %q, want %q", line, want)
	}
	var first, second string
	must(t, ParseLine(line, &first, &second))
	if first != "a \"b\"" || second != "/c\n\xff" {
		t.Errorf("got %q and %q", first, second)
	}
}

func TestOtherLinesAreRefused(t *testing.T) {
	for _, line := range []string{"", "1", `2 "/a"`, `11 "/a"`, `"/a"`, `1 /a`, `1 "/a`, `1 "/a" "/b"`, `1 "/a1 "/b"`} {
		field := "untouched"
		if err := ParseLine(line, &field); !errors.Is(err, ErrLineFormat) || field != "untouched" {
			t.Errorf("%q gives %q, %v", line, field, err)
		}
	}
}

func TestReadJSON(t *testing.T) {
	type document struct {
		Header
		Name string `json:"name"`
	}
	path := t.TempDir() + "/file"
	var doc document
	if err := ReadJSON(path, 100, &doc); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	must(t, os.WriteFile(path, []byte(`{"version":1,"name":"a"}`), 0o600))
	must(t, ReadJSON(path, 100, &doc))
	if doc != (document{NewHeader(), "a"}) {
		t.Errorf("got %+v", doc)
	}
	for text, want := range map[string]string{
		`{"version":2}`: "its format is version 2, and this cordon reads version 1",
		`{}`:            "its format is version 0, and this cordon reads version 1",
		``:              "unexpected end of JSON input",
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if err := ReadJSON(path, 100, new(document)); err == nil || err.Error() != want {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
