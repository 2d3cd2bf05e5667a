//go:build linux

// Package docs runs the examples in the README and the docs, and follows their links.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cordon/test/world"
)

// rootVariable passes the repository's path to the tests inside the network namespace, which start in another
// directory.
const rootVariable = "CORDON_TEST_ROOT"

// The examples' host names resolve to this address, which is on the namespace's loopback.
const address = "203.0.113.10"

var hosts = []string{"api.example.com", "git.example.com"}

func TestMain(m *testing.M) {
	if os.Getenv(rootVariable) == "" {
		root, err := filepath.Abs("../..")
		if err == nil {
			err = os.Setenv(rootVariable, root)
		}
		if err != nil {
			panic(err)
		}
	}
	os.Exit(world.Network{
		Addresses: []string{address}, Hosts: "127.0.0.1 localhost\n" + address + " " + strings.Join(hosts, " ") + "\n",
	}.Main(m))
}

func inRepository(name string) string { return filepath.Join(os.Getenv(rootVariable), name) }

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(inRepository(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// A page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	name, prose string
	blocks      []block
}

type block struct {
	line           int
	language, text string
}

func pages(t *testing.T) []page {
	t.Helper()
	paths, err := filepath.Glob(inRepository("docs/*.md"))
	if len(paths) == 0 {
		t.Fatal("found no docs:", err)
	}
	all := []page{readPage(t, "README.md")}
	for _, path := range paths {
		all = append(all, readPage(t, "docs/"+filepath.Base(path)))
	}
	return all
}

var fence = regexp.MustCompile("^( *)(```+|~~~+) *([^`]*?)\\s*$")

func readPage(t *testing.T, name string) page {
	t.Helper()
	p := page{name: name}
	var open *block
	var indent, marker string
	for i, line := range strings.Split(readFile(t, name), "\n") {
		found := fence.FindStringSubmatch(line)
		switch {
		case open == nil && found == nil:
			p.prose += line + "\n"
		case open == nil:
			open, indent, marker = &block{line: i + 1, language: found[3]}, found[1], found[2]
		case strings.TrimSpace(line) == marker:
			p.blocks, open = append(p.blocks, *open), nil
		default:
			open.text += strings.TrimPrefix(line, indent) + "\n"
		}
	}
	if open != nil {
		t.Fatalf("%s:%d: the block is never closed", name, open.line)
	}
	return p
}
