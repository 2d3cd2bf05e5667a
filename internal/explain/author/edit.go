package author

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// An addition is one value that is to be added to a policy's text.
type addition struct {
	// table and name are the two parts of the key.
	table, name string
	// value is in TOML, and line is a whole line that sets the key to it.
	value, line string
}

// withValue returns a policy's text with a TOML value added to a key. If the key takes one value, that is replaced.
//
// The TOML library cannot edit a file without losing its comments. So this tries each place where the value could go,
// and takes the first edit after which the file parses to the same settings as before, and this one.
func withValue(text string, key policy.GrantKey, value string) (string, error) {
	table, name, _ := strings.Cut(string(key), ".")
	add := addition{table: table, name: name, value: value, line: name + " = [" + value + "]"}
	if key.TakesOne() {
		add.line = name + " = " + value
	}
	want, err := sortedValues(text)
	if err != nil {
		return "", err
	}
	added, err := sortedValues("[" + table + "]\n" + add.line)
	if err != nil {
		return "", err
	}
	parsed := added[string(key)][0]
	switch {
	case key.TakesOne():
		want[string(key)] = []string{parsed}
	case slices.Contains(want[string(key)], parsed):
		return text, nil
	default:
		want[string(key)] = append(want[string(key)], parsed)
		slices.Sort(want[string(key)])
	}

	for _, edited := range add.possibleEdits(text) {
		got, err := sortedValues(edited)
		if err == nil && maps.EqualFunc(got, want, slices.Equal) {
			return edited, nil
		}
	}
	return "", fmt.Errorf("cannot find where %s belongs in this file", key)
}

// sortedValues parses a policy, and returns the sorted values of each key.
func sortedValues(text string) (map[string][]string, error) {
	doc, err := config.Parse("", text)
	if err != nil {
		return nil, err
	}
	values := doc.Values()
	for _, list := range values {
		slices.Sort(list)
	}
	return values, nil
}

// possibleEdits returns copies of text with the addition in one place each, the neatest first.
// The patterns also match inside comments and strings, so the caller must check what each copy means.
func (a addition) possibleEdits(text string) []string {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	var edits []string
	// try adds an edit for each match of a pattern with two groups. replace is given the text of the groups.
	try := func(pattern string, replace func(first, second string) string) {
		for _, at := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, maxMatches) {
			edits = append(edits, text[:at[0]]+replace(text[at[2]:at[3]], text[at[4]:at[5]])+text[at[1]:])
		}
	}
	const oneValue = `("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\d.]+)`
	assignment := `\b` + a.name + `["']?\s*=\s*`

	// The key has a list with a line for each item, an empty list, or a list on one line.
	try(`(`+assignment+`\[[ \t]*\r?\n)([ \t]*)`, func(open, indent string) string {
		return open + indent + a.value + "," + newline + indent
	})
	try(`(`+assignment+`\[)([ \t]*\])`, func(open, _ string) string { return open + a.value + "]" })
	try(`(`+assignment+`\[)()`, func(open, _ string) string { return open + a.value + ", " })

	// The key has one value without brackets, which becomes a list or is replaced.
	try(`(`+assignment+`)`+oneValue, func(key, old string) string { return key + "[" + old + ", " + a.value + "]" })
	try(`(`+assignment+`)`+oneValue, func(key, _ string) string { return key + a.value })

	// The key is absent, but its table is there: with a [header], in dotted keys, or inline.
	try(`(\[\s*`+a.table+`\s*\])([^\r\n]*)`, func(header, rest string) string {
		return header + rest + newline + a.line
	})
	try(`(?m)^([ \t]*`+a.table+`\.)()`, func(dotted, _ string) string { return dotted + a.line + newline + dotted })
	try(`(\b`+a.table+`\s*=\s*\{)()`, func(open, _ string) string { return open + " " + a.line + "," })

	// The table is absent too, and goes at the end.
	if text != "" {
		text = strings.TrimRight(text, "\r\n") + newline + newline
	}
	return append(edits, text+"["+a.table+"]"+newline+a.line+newline)
}
