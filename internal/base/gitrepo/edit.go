package gitrepo

import (
	"errors"
	"slices"
	"strings"
)

// ConfigValues returns the values that a config file has for a key, as [Entry.Key] spells it. A bare name is "true".
func ConfigValues(text, key string) (values []string) {
	entries, _ := ParseConfig(text) // git obeys nothing after a line that it refuses.
	for _, e := range entries {
		switch {
		case e.Key() != key:
		case e.Bare:
			values = append(values, "true")
		default:
			values = append(values, e.Value)
		}
	}
	return values
}

var errCannotEdit = errors.New("cordon cannot tell how git would read that config")

// SetConfigValues returns a config file's text with exactly these values for a key. All else stays as it is.
func SetConfigValues(text, key string, values []string) (string, error) {
	before, isExact := ParseConfig(text)
	section, rest, _ := strings.Cut(key, ".")
	wanted := Entry{Section: section, Name: rest}
	if dot := strings.LastIndexByte(rest, '.'); dot >= 0 {
		wanted.Subsection, wanted.Name = rest[:dot], rest[dot+1:]
	}
	if !isExact {
		return "", errCannotEdit
	}
	var header, lines string
	for _, wanted.Value = range values {
		var line string
		header, line, _ = strings.Cut(FormatConfig([]Entry{wanted}), "\n")
		lines += line
	}
	head, tail, isSet := cutKey(strings.ReplaceAll(text, "\r\n", "\n"), key)
	if lines != "" && head != "" && !strings.HasSuffix(head, "\n") {
		head += "\n"
	}
	if lines != "" && !isSet {
		head += header + "\n"
	}
	text = head + lines + tail

	after, isExact := ParseConfig(text)
	hasKey := func(e Entry) bool { return e.Key() == key }
	keepsOthers := slices.Equal(slices.DeleteFunc(before, hasKey), slices.DeleteFunc(after, hasKey))
	if !isExact || !keepsOthers || !slices.Equal(ConfigValues(text, key), values) {
		return "", errCannotEdit
	}
	return text, nil
}

// cutKey removes a key's entries from a text that git accepts. It returns what is before and after the last of them.
func cutKey(text, key string) (head, tail string, isSet bool) {
	var entry Entry
	var kept strings.Builder
	last := 0
	for text != "" {
		start := strings.TrimLeft(text, blanks+"\ufeff")
		var rest string
		switch {
		case start == "" || strings.IndexByte("\n#;", start[0]) >= 0:
			_, rest, _ = strings.Cut(start, "\n")
		case start[0] == '[':
			entry.Section, entry.Subsection, rest, _ = cutHeader(start[1:])
		default:
			rest, _ = cutEntry(start, &entry)
			if entry.Key() == key {
				text, last, isSet = rest, kept.Len(), true
				continue
			}
		}
		kept.WriteString(text[:len(text)-len(rest)])
		text = rest
	}
	if !isSet {
		last = kept.Len()
	}
	return kept.String()[:last], kept.String()[last:], isSet
}
