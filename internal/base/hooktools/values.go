package hooktools

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// The settings may be YAML, TOML or JSON. Only a few keys matter, each with a path or a list of paths, and finding one
// too many does little harm. So they are searched for, which saves every start from linking a parser for YAML.

const (
	blanks = " \t"
	quotes = `"'`
)

// valuesOf returns the strings that a key has, wherever it is in a file of settings.
func valuesOf(settings, key string) []string {
	settings = plainText(settings)
	var values []string
	for at := 0; len(values) < maxUses; {
		found := strings.Index(settings[at:], key)
		if found < 0 {
			break
		}
		before := strings.TrimRight(strings.TrimRight(settings[:at+found], quotes), blanks)
		at += found + len(key)
		after := strings.TrimLeft(strings.TrimLeft(settings[at:], quotes), blanks)

		startsKey := before == "" || strings.ContainsAny(before[len(before)-1:], "\n{,")
		if startsKey && (strings.HasPrefix(after, ":") || strings.HasPrefix(after, "=")) {
			var listed []string
			listed, after = cutValues(after[1:])
			values = append(values, listed...)
			at = len(settings) - len(after)
		}
	}
	return values
}

// plainText returns the text of a file in UTF-8, with no byte order mark and with each line ending in a newline.
// YAML also allows UTF-16, and a carriage return alone.
func plainText(text string) string {
	var order binary.ByteOrder
	switch {
	case strings.HasPrefix(text, "\xff\xfe"):
		order = binary.LittleEndian
	case strings.HasPrefix(text, "\xfe\xff"):
		order = binary.BigEndian
	}
	if order != nil {
		units := make([]uint16, len(text)/2)
		for i := range units {
			units[i] = order.Uint16([]byte(text[2*i : 2*i+2]))
		}
		text = string(utf16.Decode(units))
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r", "\n")
}

// cutValues reads one string, a list in brackets, or YAML's list of lines that start with a dash.
func cutValues(text string) (values []string, rest string) {
	text = skipFiller(text)
	add := func(ends string) {
		var value string
		value, text = cutString(text, ends)
		// A colon shows that the key has no value, and that this is the next key.
		if value != "" && !strings.HasSuffix(value, ":") && !strings.Contains(value, ": ") {
			values = append(values, value)
		}
	}
	switch {
	case strings.HasPrefix(text, "["):
		for strings.HasPrefix(text, "[") || strings.HasPrefix(text, ",") {
			text = skipFiller(text[1:])
			add(",]\n")
			text = skipFiller(text)
		}
	case strings.HasPrefix(text, "-"):
		for strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") {
			text = skipFiller(text[1:])
			add("\n")
			text = skipFiller(text)
		}
	default:
		start := text
		add(",}\n")
		if values == nil {
			return nil, start
		}
	}
	return values, text
}

// skipFiller skips white space, comments, and what YAML allows before a value: an anchor, a tag, or the sign of a block.
func skipFiller(text string) string {
	for {
		text = strings.TrimLeft(text, blanks+"\n")
		switch {
		case strings.HasPrefix(text, "#"), strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/* "):
			_, text, _ = strings.Cut(text, "*/")
		case text != "" && strings.ContainsAny(text[:1], "&!>|"):
			_, text = cutAtAny(text, blanks+"\n")
		default:
			return text
		}
	}
}

// cutString reads a string in quotes, or else one that reaches to a comment or to one of the bytes in ends.
func cutString(text, ends string) (value, rest string) {
	if text != "" && strings.ContainsAny(text[:1], quotes) {
		value, rest, _ = strings.Cut(text[1:], text[:1])
		return value, rest
	}
	value, rest = cutAtAny(text, ends)
	if uncommented, _, hasComment := strings.Cut(value, " #"); hasComment {
		value, rest = uncommented, text[len(uncommented):]
	}
	return strings.Trim(value, blanks), rest
}

// cutAtAny splits text before the first of the bytes in ends.
func cutAtAny(text, ends string) (before, rest string) {
	end := strings.IndexAny(text, ends)
	if end < 0 {
		return text, ""
	}
	return text[:end], text[end:]
}

// wordAfter returns the shell word that follows a text in a script, or "". The quotes may take in that text too.
func wordAfter(script, text string) string {
	before, after, _ := strings.Cut(script, text)
	if strings.HasSuffix(before, "'") {
		after = "'" + after
	}
	word, _ := cutString(after, blanks+"\n);")
	return word
}

// withStarsOnly returns a pattern whose only wildcard is *, and which matches all that one of filepath.Match does.
func withStarsOnly(pattern string) string {
	pattern = strings.ReplaceAll(pattern, "?", "*")
	for {
		before, after, hasClass := strings.Cut(pattern, "[")
		if !hasClass {
			break
		}
		_, after, _ = strings.Cut(after, "]")
		pattern = before + "*" + after
	}
	for strings.Contains(pattern, "**") {
		pattern = strings.ReplaceAll(pattern, "**", "*")
	}
	return pattern
}
