package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// keyLines holds the line of each key of one [[table]]. The line of the table's header is under "".
type keyLines map[string]int

// withKeyLine records the line of a key in a list of tables. An empty path stands for the header of a new table.
func withKeyLine(tables []keyLines, path []string, line int) []keyLines {
	if len(path) == 0 || tables == nil {
		tables = append(tables, keyLines{"": line})
	}
	tables[len(tables)-1][strings.Join(path, ".")] = line
	return tables
}

// A listedTable is one [[credential]] or one [[approval]], as it was decoded.
type listedTable struct {
	values tomlTable
	// source is the file, and list the name in the header.
	source, list string
	lines        keyLines
}

// listedTables returns the tables of a list, whether it is written with [[headers]] or inline.
func listedTables(source, list string, value tomlValue, lines []keyLines) ([]listedTable, error) {
	decoded, ok := asTables(value)
	if !ok {
		origin := policy.FileOrigin(source, lines[0][""], list)
		return nil, wrongType(origin, value, "a list of tables", "[["+list+"]], in two pairs of brackets")
	}
	var tables []listedTable
	for i, values := range decoded {
		// Inline tables have no headers, so they all share one set of lines.
		tables = append(tables, listedTable{values, source, list, lines[min(i, len(lines)-1)]})
	}
	return tables, nil
}

func asTables(value tomlValue) ([]tomlTable, bool) {
	items, isInline := value.([]tomlValue)
	if !isInline {
		tables, ok := value.([]tomlTable)
		return tables, ok
	}
	var tables []tomlTable
	for _, item := range items {
		table, isTable := item.(tomlTable)
		if !isTable {
			return nil, false
		}
		tables = append(tables, table)
	}
	return tables, true
}

// origin returns the origin of a key of the table, or of the whole table if name is "".
func (t listedTable) origin(name string) policy.Origin {
	return policy.FileOrigin(t.source, cmp.Or(t.lines[name], t.lines[""]), strings.TrimSuffix(t.list+"."+name, "."))
}

// checkKeys refuses a key that is not among known.
func (t listedTable) checkKeys(known []string) error {
	for _, name := range sortedKeys(t.values) {
		if !slices.Contains(known, name) {
			return unknownSubkey(t.origin(name), name, known)
		}
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
