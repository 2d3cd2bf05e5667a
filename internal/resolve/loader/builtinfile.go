package loader

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/policy"
	"cordon/policies"
)

// readBuiltin adds a built-in file to doc.
//
// The TOML library would take a fifth of cordon's start-up for these files. They
// keep to tables, comments and plain strings, which this reads without copying;
// a test holds its result to the library's.
func readBuiltin(doc *document, name string) error {
	text, err := policies.Files.ReadFile(name + ".toml")
	if err != nil {
		return err
	}
	doc.source, doc.builtin = policy.BuiltinSource+name+".toml", true
	origin, table := policy.BuiltinFileOrigin(name+".toml"), ""
	for rest := string(text); rest != ""; {
		list, _, _ := strings.Cut(rest, "]")
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		origin.Line++
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
			continue
		case line[0] == '[':
			table = strings.TrimPrefix(strings.Trim(line, "[]"), "toolchain.") + "."
			continue
		case line[0] != '"' && line[0] != ']':
			origin.Key = table + line[:max(strings.IndexAny(line, " ="), 0)]
			doc.entries[origin.Key] = slices.Grow(doc.entries[origin.Key], strings.Count(list, `"`)/2)
		}
		inQuotes := false
		for part := range strings.SplitSeq(line, `"`) {
			if inQuotes {
				if err := doc.add(origin.Key, part, origin); err != nil {
					return fmt.Errorf("cordon was built with a broken policy: %w", err)
				}
			}
			inQuotes = !inQuotes
		}
	}
	return nil
}
