package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/policy"
)

// A tomlValue is whatever the TOML library has decoded: a string, a number, a bool, a time, a list or a table.
type tomlValue = any

// A tomlTable is a decoded table.
type tomlTable = map[string]tomlValue

// Parse reads a policy file. source names it in origins. Every error is a [*policy.Error].
func Parse(source, text string) (*Document, error) {
	text, err := normalizeText(source, text)
	if err != nil {
		return nil, err
	}
	positions, err := findPositions(source, text)
	if err != nil {
		return nil, err
	}
	var top tomlTable
	meta, err := toml.Decode(text, &top)
	if err != nil {
		return nil, syntaxError(source, text, err)
	}

	doc := NewDocument(source)
	var credentialLines, approvalLines []keyLines
	for i, path := range meta.Keys() {
		var at position
		if i < len(positions) {
			at = positions[i]
		}
		switch path[0] {
		case keyCredential:
			credentialLines = withKeyLine(credentialLines, path[1:], at.line)
		case keyApproval:
			approvalLines = withKeyLine(approvalLines, path[1:], at.line)
		default:
			if err := doc.define(path, lookUp(top, path), at); err != nil {
				return nil, err
			}
		}
	}
	if credentialLines != nil {
		if err := doc.defineCredentials(top[keyCredential], credentialLines); err != nil {
			return nil, err
		}
	}
	if approvalLines != nil {
		if err := doc.defineApprovals(top[keyApproval], approvalLines); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

// normalizeText removes a byte order mark and carriage returns, which editors add. It refuses UTF-16.
func normalizeText(source, text string) (string, error) {
	hasUTF16Mark := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
	if hasUTF16Mark || strings.Contains(text[:min(len(text), 4)], "\x00") {
		return "", policy.Mistake(policy.FileOrigin(source, 1, ""), "the file is UTF-16, not UTF-8", "save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff")), nil
}

func lookUp(value tomlValue, path toml.Key) tomlValue {
	for _, part := range path {
		table, _ := value.(tomlTable)
		value = table[part]
	}
	return value
}

// asList returns the items of a list. Any other value counts as a list of one.
func asList(value tomlValue) []tomlValue {
	if items, isList := value.([]tomlValue); isList {
		return items
	}
	return []tomlValue{value}
}

// define checks one key or table header of a file, and stores the key's value.
func (d *Document) define(path toml.Key, value tomlValue, at position) error {
	name := path.String()
	origin := policy.FileOrigin(d.Source, at.line, name)
	_, isTable := value.(tomlTable)
	k := keyNamed(name)
	switch {
	case slices.Contains(tableNames(), name):
		if !isTable {
			return wrongType(origin, value, "a table", "["+name+"] on a line of its own")
		}
		return nil
	case name == KeySet:
		if !isTable {
			return wrongType(origin, value, "a table", `set = { CI = "1" }`)
		}
		return nil
	case len(path) == 3 && path[:2].String() == KeySet:
		text, ok := scalarText(value)
		if !ok {
			return wrongType(origin, value, "a string", path[2]+` = "1"`)
		}
		return d.addVariable(path[2], text, origin)
	case k == nil || k.builtinOnly:
		return unknownKey(origin, path, isTable || len(path) > 1)
	case k.value.isList:
		return d.defineList(k, value, origin, at)
	}
	text, ok := k.value.text(value)
	if !ok {
		return wrongType(origin, value, k.value.wanted, k.value.example)
	}
	return d.Add(name, text, origin)
}

func (d *Document) defineList(k *key, value tomlValue, origin policy.Origin, at position) error {
	if k.name == KeyAllowCommands {
		d.AllowsCommands = new(origin)
	}
	for i, item := range asList(value) {
		text, ok := k.value.text(item)
		if !ok {
			return wrongType(origin, item, k.value.wanted, lastPart(k.name)+" = "+k.value.example)
		}
		if i < len(at.stringLines) {
			origin.Line = at.stringLines[i]
		}
		// Taken as it is written, such a path would silently hide nothing.
		if trimmed := strings.TrimSpace(text); trimmed != text {
			return policy.Mistake(origin, fmt.Sprintf("%q begins or ends with a space", text),
				fmt.Sprintf("write %q", trimmed))
		}
		if err := d.Add(k.name, text, origin); err != nil {
			return err
		}
	}
	return nil
}
