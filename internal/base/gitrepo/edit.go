package gitrepo

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Values has the values of each key, as [Entry.Key] spells it. A bare name has the value "true".
type Values map[string][]string

// ValuesOf returns the values that entries give.
func ValuesOf(entries []Entry) Values {
	values := Values{}
	for _, e := range entries {
		if e.Bare {
			e.Value = "true"
		}
		values[e.Key()] = append(values[e.Key()], e.Value)
	}
	return values
}

// ConfigValues returns the values in a config file.
func ConfigValues(text string) Values {
	entries, _ := ParseConfig(text) // git obeys nothing after a line that it refuses.
	return ValuesOf(entries)
}

// ChangesTo returns the keys that after gives other values, with those. A key that after lacks has none.
func (before Values) ChangesTo(after Values) Values {
	changes := Values{}
	for _, side := range []Values{before, after} {
		for key := range side {
			if !slices.Equal(before[key], after[key]) {
				changes[key] = after[key]
			}
		}
	}
	return changes
}

// EntryOf returns the entry that has a key, and no value.
func EntryOf(key string) Entry {
	section, rest, _ := strings.Cut(key, ".")
	dot := strings.LastIndexByte(rest, '.')
	return Entry{Section: section, Subsection: rest[:max(dot, 0)], Name: rest[dot+1:]}
}

func (e Entry) header() Entry { return Entry{Section: e.Section, Subsection: e.Subsection} }

// ErrCannotEdit says that a config has, or would get, a line that git refuses or that [ParseConfig] is not sure of.
var ErrCannotEdit = errors.New("cordon cannot tell how git would read that config")

// EditConfig returns a config file's text with exactly these values for their keys. As git does, it adds a key to the
// last section that it belongs in, and drops a section that it has emptied. All else stays as it is.
func EditConfig(text string, edits Values) (string, error) {
	if len(edits) == 0 {
		return text, nil
	}
	before, isExact := ParseConfig(text)
	if !isExact {
		return "", ErrCannotEdit
	}
	text = withEdits(splitSections(strings.ReplaceAll(text, "\r\n", "\n")), edits)

	after, isExact := ParseConfig(text)
	values := ValuesOf(after)
	for key := range edits {
		isExact = isExact && slices.Equal(values[key], edits[key])
	}
	isEdited := func(e Entry) bool { _, ok := edits[e.Key()]; return ok }
	if !isExact || !slices.Equal(slices.DeleteFunc(before, isEdited), slices.DeleteFunc(after, isEdited)) {
		return "", ErrCannotEdit
	}
	return text, nil
}

// A section is a header with the text up to the next one. The first section of a file has no header.
type section struct {
	header Entry
	title  string
	lines  []*line
	// hasLost is set once a setting has been taken out.
	hasLost bool
}

// A line is a setting, which may be continued on further lines. If it has no key, it is a comment or blank.
type line struct{ key, text string }

// splitSections takes a text that git accepts.
func splitSections(text string) []*section {
	current := &section{}
	sections := []*section{current}
	for text != "" {
		start := strings.TrimLeft(text, blanks+"\ufeff")
		var rest string
		switch {
		case start == "" || strings.IndexByte("\n#;", start[0]) >= 0:
			_, rest, _ = strings.Cut(start, "\n")
			current.lines = append(current.lines, &line{text: text[:len(text)-len(rest)]})
		case start[0] == '[':
			current = &section{}
			current.header.Section, current.header.Subsection, rest, _ = cutHeader(start[1:])
			rest = strings.TrimPrefix(rest, "\n")
			current.title = text[:len(text)-len(rest)]
			sections = append(sections, current)
		default:
			entry := current.header
			rest, _ = cutEntry(start, &entry)
			if entry.Bare {
				rest = strings.TrimPrefix(rest, "\n")
			}
			current.lines = append(current.lines, &line{key: entry.Key(), text: text[:len(text)-len(rest)]})
		}
		text = rest
	}
	return sections
}

func withEdits(sections []*section, edits Values) string {
	lastLine, lastSection := map[string]*line{}, map[Entry]*section{}
	for _, s := range sections {
		lastSection[s.header] = s
		for _, l := range s.lines {
			if _, isEdited := edits[l.key]; isEdited {
				lastLine[l.key], l.text, s.hasLost = l, "", true
			}
		}
	}
	// In reverse order a remote's url comes before its fetch, and a branch's remote before its merge, as git has them.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(edits))) {
		entry := EntryOf(key)
		var text strings.Builder
		for _, value := range edits[key] {
			text.WriteString("\t" + entry.Name + " = " + spellValue(value) + "\n")
		}
		if l := lastLine[key]; l != nil {
			l.text = text.String()
			continue
		}
		s := lastSection[entry.header()]
		if s == nil {
			title, _, _ := strings.Cut(FormatConfig([]Entry{entry}), "\n")
			s = &section{header: entry.header(), title: title + "\n", hasLost: true}
			sections, lastSection[s.header] = append(sections, s), s
		}
		s.lines = append(s.lines, &line{key: key, text: text.String()})
	}
	return joinSections(sections)
}

func joinSections(sections []*section) string {
	var out []byte
	for _, s := range sections {
		if s.hasLost && !slices.ContainsFunc(s.lines, func(l *line) bool { return strings.TrimSpace(l.text) != "" }) {
			continue
		}
		out = append(onNewLine(out), s.title...)
		for _, l := range s.lines {
			if l.key != "" {
				out = onNewLine(out)
			}
			out = append(out, l.text...)
		}
	}
	return string(out)
}

func onNewLine(text []byte) []byte {
	if len(text) == 0 || text[len(text)-1] == '\n' {
		return text
	}
	return append(text, '\n')
}

// spellValue returns a value as git writes it.
func spellValue(value string) string {
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(value)
	if strings.ContainsAny(value, "#;\r") || strings.TrimSpace(value) != value {
		return `"` + escaped + `"`
	}
	return escaped
}
