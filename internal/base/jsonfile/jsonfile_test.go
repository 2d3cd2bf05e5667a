package jsonfile

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPlainJSONStaysPlain(t *testing.T) {
	texts := []string{`{"a":1 , "b":2}`, `{"b":2 ,"a":1 }`, `{"b":2}`, "{\n  \"a\": [] ,\n  \"b\": {}\n}"}
	for _, text := range texts {
		f := parse(t, text)
		f.Remove(Path{"b"})
		if !json.Valid([]byte(f.String())) || f.Get(Path{"b"}) != "" {
			t.Errorf("%q became %q", text, f)
		}
		err := f.Set(Path{"c"}, "[1]")
		if err != nil || !json.Valid([]byte(f.String())) || f.Get(Path{"c", "0"}) != "1" {
			t.Errorf("%q became %q, %v", text, f, err)
		}
	}
}

func parse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestSetFollowsTheLayoutAndRemoveRestoresIt(t *testing.T) {
	for _, c := range []struct {
		name, before string
		path         Path
		value, after string
	}{
		{"empty", "{}\n", Path{"b"}, "[1]", "{\n  \"b\": [\n    1\n  ]\n}\n"},
		{"one line", `{"a": 1}`, Path{"b"}, "[1]", `{"a": 1, "b": [1]}`},
		{"tabs", "{\n\t\"a\": 1\n}", Path{"b"}, "[1]", "{\n\t\"a\": 1,\n\t\"b\": [\n\t\t1\n\t]\n}"},
		{"Windows", "\ufeff{\r\n  \"a\": 1\r\n}", Path{"b"}, "2", "\ufeff{\r\n  \"a\": 1,\r\n  \"b\": 2\r\n}"},
		{"trailing comma", "{\n  \"a\": 1,\n}", Path{"b"}, "2", "{\n  \"a\": 1,\n  \"b\": 2,\n}"},
		{"comment", "{\n  \"a\": 1 // one\n}", Path{"b"}, "2", "{\n  \"a\": 1, // one\n  \"b\": 2\n}"},
		{"comment on one line", "{\"a\": 1 // one\n}", Path{"b"}, "2", "{\"a\": 1, // one\n\"b\": 2\n}"},
		{"list", `{"a": [1]}`, Path{"a", "1"}, "2", `{"a": [1, 2]}`},
	} {
		f := parse(t, c.before)
		if err := f.Set(c.path, c.value); err != nil || f.String() != c.after {
			t.Errorf("%s: Set gave %q (%v), want %q", c.name, f, err, c.after)
		}
		f.Remove(c.path)
		if f.String() != c.before {
			t.Errorf("%s: Remove gave %q, want %q", c.name, f, c.before)
		}
	}
}

func TestSetChangesTheLastOfEqualKeys(t *testing.T) {
	f := parse(t, `{"a": 1, /* again */ "a": 2}`)
	if err := f.Set(Path{"a"}, "3"); err != nil || f.String() != `{"a": 1, /* again */ "a": 3}` {
		t.Errorf("got %q (%v)", f, err)
	}
}

func TestSetNeedsTheRightContainer(t *testing.T) {
	const text = `{"list": [], "object": {}}`
	for want, path := range map[string]Path{
		"missing is not an object": {"missing", "a"},
		"list is not an object":    {"list", "a"},
		"object is not a list":     {"object", "0"},
	} {
		f := parse(t, text)
		if err := f.Set(path, "1"); err == nil || err.Error() != want || f.String() != text {
			t.Errorf("%s: got %v and %q", want, err, f)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for want, text := range map[string]string{
		"it is not a JSON object": "[1]",
		"it is UTF-16, not UTF-8": "{\x00}\x00",
		"it is nested too deep":   `{"a":` + strings.Repeat("[", 20_000),
	} {
		if _, err := Parse(text); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReading(t *testing.T) {
	f := parse(t, `{"hooks": [{"z": 1.50, /* why */ "command": "a && b",}, {"type": "other"}], "name": "x\ty"}`)
	check := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check(f.Get(Path{"hooks", "0"}), `{"command":"a && b","z":1.50}`)
	check(f.Get(Path{"hooks", "2"}), "")
	check(f.Text(Path{"name"}), "x\ty")
	check(f.Text(Path{"hooks", "0", "z"}), "1.50")
	check(strings.Join(f.Keys(nil), " "), "hooks name")
	check(strings.Join(f.Keys(Path{"hooks"}), " "), "0 1")
	objects := f.ObjectsWith(nil, "command")
	if len(objects) != 1 {
		t.Fatalf("got %q", objects)
	}
	check(Canonical(objects[0]), f.Get(Path{"hooks", "0"}))
}
