package jsonfile

import (
	"encoding/json"
	"testing"
)

func TestPlainJSONStaysPlain(t *testing.T) {
	for _, text := range []string{`{"a":1 , "b":2}`, `{"b":2 ,"a":1 }`, `{"b":2}`, "{\n  \"a\": [] ,\n  \"b\": {}\n}"} {
		f, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if f.Remove(Path{"b"}); !json.Valid([]byte(f.String())) || f.Get(Path{"b"}) != "" {
			t.Errorf("%q became %q", text, f)
		}
		if err := f.Set(Path{"c"}, "[1]"); err != nil || !json.Valid([]byte(f.String())) || f.Get(Path{"c", "0"}) != "1" {
			t.Errorf("%q became %q, %v", text, f, err)
		}
	}
}
