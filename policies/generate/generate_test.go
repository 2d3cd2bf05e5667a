package main

import (
	"bytes"
	"io/fs"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"cordon/policies"
)

func TestGeneratedFileIsUpToDate(t *testing.T) {
	dir := os.DirFS("..")
	want, err := generate(dir)
	if err != nil {
		t.Fatal(err)
	}
	got, err := fs.ReadFile(dir, outputFile)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("generated.go is stale; run: go generate ./policies")
	}
	for _, pattern := range []string{"*.toml", "*/*.toml"} {
		files, _ := fs.Glob(dir, pattern)
		for _, file := range files {
			if !bytes.Contains(want, []byte(strconv.Quote(file))) {
				t.Errorf("the generator does not read %s", file)
			}
		}
	}
}

func TestEntriesKnowTheirPlace(t *testing.T) {
	dir := fstest.MapFS{
		"a.toml": {Data: []byte("# \"/b\"\n[fs]\nread = [\n  \"/a#\", # \"/b\"\n  \"/b\",\n]\n")},
		"b.toml": {Data: []byte("fs.read = \"/a#\"\n[told.uv]\nvariable = \"V\"\n[limits]\npids = \"8\"\n")},
	}
	var got policies.Rules
	if err := decodeFiles(dir, &got, "a.toml", "b.toml"); err != nil {
		t.Fatal(err)
	}
	entry := func(value, file, key string, line int) policies.Entry {
		return policies.Entry{Value: value, File: file, Key: key, Line: line}
	}
	want := policies.Rules{
		FS: policies.FileRules{Read: policies.List{
			entry("/a#", "a.toml", "fs.read", 4),
			entry("/b", "a.toml", "fs.read", 5),
			entry("/a#", "b.toml", "fs.read", 1),
		}},
		ToolSettings: []policies.ToolSetting{{Name: "uv", Variable: entry("V", "b.toml", "told.uv.variable", 3)}},
		Limits:       policies.Settings{entry("8", "b.toml", "limits.pids", 5)},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestMistakesInADataFileAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nfs.raed = \"/a\"":         "a.toml:2: fs.raed: unknown key",
		`fs.read.more = "/a"`:        "unknown key",
		`told.uv.vaule = "x"`:        "unknown key",
		`fs = "/a"`:                  "must be a table",
		`told.uv.key = ["a", "b"]`:   "only one string",
		`fs.raed = []`:               "the list is empty",
		`fs.read = [1]`:              "must be a string",
		`fs.read = ['single']`:       "double quotes",
		`fs.read = ["not closed", "`: "a.toml: toml:",
	} {
		err := decodeFiles(fstest.MapFS{"a.toml": {Data: []byte(text)}}, new(policies.Rules), "a.toml")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}
