package policies

import (
	"embed"
	"strings"
)

// Read returns the entries of built-in files by their keys.
func Read(names ...string) map[string][]Entry {
	entries := map[string][]Entry{}
	for _, name := range names {
		text, _ := Files.ReadFile(name + ".toml")
		entry, table := Entry{File: name + ".toml"}, ""
		for line := range strings.Lines(string(text)) {
			entry.Line++
			switch line = strings.TrimSpace(line); {
			case line == "" || line[0] == '#':
				continue
			case line[0] == '[':
				table = strings.Trim(line, "[]") + "."
				continue
			case line[0] != '"' && line[0] != ']':
				entry.Key = table + line[:max(strings.IndexAny(line, " ="), 0)]
			}
			for i, part := range strings.Split(line, `"`) {
				if i%2 == 1 {
					entry.Value = part
					entries[entry.Key] = append(entries[entry.Key], entry)
				}
			}
		}
	}
	return entries
}

// Files holds the TOML files for [Read].
//
//go:embed *.toml data/*.toml agents/*
var Files embed.FS
