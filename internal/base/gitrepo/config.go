package gitrepo

import "strings"

// An Entry is one setting in a config file. Section and Name are in lower case.
type Entry struct {
	Section, Subsection, Name, Value string
	// Bare is set for a name with no "=" after it, which git takes for true.
	Bare bool
}

// Key returns the entry's full name, as git config --list prints it.
func (e Entry) Key() string {
	if e.Subsection == "" {
		return e.Section + "." + e.Name
	}
	return e.Section + "." + e.Subsection + "." + e.Name
}

// blanks are the characters that git skips within a line.
const blanks = " \t\r"

// ParseConfig returns the entries of a config file, up to the first line that git would refuse.
//
// isExact is set if these are exactly the entries that git reads. It is false after a line that git would refuse, and
// for a file with a NUL byte, an empty subsection, or an entry outside any named section.
func ParseConfig(text string) (entries []Entry, isExact bool) {
	if strings.Contains(text, "\x00") {
		return nil, false
	}
	text = strings.TrimPrefix(text, "\ufeff")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var section, subsection string
	isExact = true
	for {
		text = strings.TrimLeft(text, blanks+"\n")
		if text == "" {
			return entries, isExact
		}
		var rest string
		var ok bool
		switch text[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(text, "\n")
		case '[':
			section, subsection, rest, ok = cutHeader(text[1:])
			if !ok {
				return entries, false
			}
			// git tells [a ""] and [a.] from [a], and an Entry cannot.
			header := text[:len(text)-len(rest)]
			if subsection == "" && strings.ContainsAny(header, `."`) {
				isExact = false
			}
		default:
			entry := Entry{Section: section, Subsection: subsection}
			rest, ok = cutEntry(text, &entry)
			if !ok {
				return entries, false
			}
			if section == "" {
				isExact = false // git lists such an entry, but cannot look it up.
			} else {
				entries = append(entries, entry)
			}
		}
		text = rest
	}
}

// cutName splits off the letters, digits, dashes and extra characters at the start of text, and lowers their case.
func cutName(text, extra string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"+extra)
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

// cutHeader parses [section], [section "subsection"] or the old [section.subsection]. text starts after the bracket.
func cutHeader(text string) (section, subsection, rest string, ok bool) {
	name, afterName := cutName(text, ".")
	section, subsection, isDotted := strings.Cut(name, ".")
	if rest, isClosed := strings.CutPrefix(afterName, "]"); isClosed {
		return section, subsection, rest, name != ""
	}

	// At least one blank must stand between the name and the opening quote.
	afterBlanks := strings.TrimLeft(afterName, blanks)
	if afterBlanks == afterName || !strings.HasPrefix(afterBlanks, `"`) {
		return "", "", "", false
	}
	quoted, afterQuote, ok := cutQuoted(afterBlanks[1:])
	if !ok {
		return "", "", "", false
	}
	if isDotted {
		quoted = subsection + "." + quoted
	}
	rest, ok = strings.CutPrefix(afterQuote, "]")
	return section, quoted, rest, ok
}

// cutQuoted reads a subsection up to its closing quote, which must be on the same line. A backslash is dropped, and
// makes the next character literal.
func cutQuoted(text string) (quoted, rest string, ok bool) {
	var out []byte
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == '"' {
			return string(out), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) && text[i+1] != '\n' {
			i++
		}
		out = append(out, text[i])
	}
	return "", "", false
}

// cutEntry parses "name = value", or a name alone, into entry.
func cutEntry(text string, entry *Entry) (rest string, ok bool) {
	entry.Name, rest = cutName(text, "")
	rest = strings.TrimLeft(rest, " \t")
	startsWithLetter := entry.Name != "" && entry.Name[0] >= 'a'
	switch {
	case !startsWithLetter:
		return "", false
	case rest == "" || rest[0] == '\n':
		entry.Bare = true
		return rest, true
	case rest[0] != '=':
		return "", false
	}
	entry.Value, rest, ok = cutValue(rest[1:])
	return rest, ok
}

// cutValue reads a value up to the end of its line. It drops the comment, and the unquoted blanks at both ends.
func cutValue(text string) (value, rest string, ok bool) {
	var out []byte
	length := 0 // This is the length of out without the unquoted blanks at its end.
	inQuotes := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		startsComment := !inQuotes && (c == '#' || c == ';')
		switch {
		case c == '\n' || startsComment:
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:length]), rest, !inQuotes
		case !inQuotes && strings.IndexByte(blanks, c) >= 0:
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			inQuotes = !inQuotes
		case c != '\\':
			out = append(out, c)
		case i+1 < len(text): // git ignores a backslash at the very end of the file.
			i++
			unescaped, isValid := unescape(text[i])
			if !isValid {
				return "", "", false
			}
			out = append(out, unescaped...)
		}
		length = len(out)
	}
	return string(out[:length]), "", !inQuotes
}

// unescape returns what a backslash and c stand for in a value.
func unescape(c byte) (text string, isValid bool) {
	switch c {
	case '\n':
		return "", true // The value continues on the next line.
	case 'n':
		return "\n", true
	case 't':
		return "\t", true
	case 'b':
		return "\b", true
	case '\\':
		return `\`, true
	case '"':
		return `"`, true
	}
	return "", false
}

// FormatConfig returns the text of a config file from which git reads exactly these entries.
func FormatConfig(entries []Entry) string {
	subsectionEscaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	valueEscaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var out strings.Builder
	for i, e := range entries {
		if i == 0 || e.Section != entries[i-1].Section || e.Subsection != entries[i-1].Subsection {
			out.WriteString("[" + e.Section)
			if e.Subsection != "" {
				out.WriteString(` "` + subsectionEscaper.Replace(e.Subsection) + `"`)
			}
			out.WriteString("]\n")
		}
		out.WriteString("\t" + e.Name)
		if !e.Bare {
			out.WriteString(` = "` + valueEscaper.Replace(e.Value) + `"`)
		}
		out.WriteString("\n")
	}
	return out.String()
}
