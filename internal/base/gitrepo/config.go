package gitrepo

import "strings"

// An Entry is one setting. Section and Name are in lower case.
type Entry struct {
	Section, Subsection, Name, Value string
	// Bare is set for a name with no "=", which means true.
	Bare bool
}

// Key is the entry's name as git config --list prints it.
func (e Entry) Key() string {
	if e.Subsection == "" {
		return e.Section + "." + e.Name
	}
	return e.Section + "." + e.Subsection + "." + e.Name
}

const blank = " \t\r"

// ParseConfig returns the entries of a config file, up to the first line that
// git would refuse. whole is set if they are exactly those that git reads, which
// they are not after such a line, nor with an empty section or subsection.
func ParseConfig(text string) (entries []Entry, whole bool) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	var current Entry
	whole = true
	for ok := !strings.Contains(text, "\x00"); ok; {
		switch text = strings.TrimLeft(text, blank+"\n"); {
		case text == "":
			return entries, whole
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			header := text
			current.Section, current.Subsection, text, ok = cutHeader(text[1:])
			hasSubsection := ok && strings.ContainsAny(header[:len(header)-len(text)], `."`)
			whole = whole && hasSubsection == (current.Subsection != "")
		default:
			entry := current
			if text, ok = cutEntry(text, &entry); ok && entry.Section != "" { // git cannot look up the others
				entries = append(entries, entry)
			}
			whole = whole && entry.Section != ""
		}
	}
	return entries, false
}

// cutName takes letters, digits, dashes and the characters in also.
func cutName(text, also string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"+also)
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

func cutHeader(text string) (section, subsection, rest string, ok bool) {
	section, rest = cutName(text, ".")
	section, subsection, dotted := strings.Cut(section, ".") // the old [section.subsection]
	if rest, ok = strings.CutPrefix(rest, "]"); ok {
		return section, subsection, rest, section != "" || dotted
	}
	quoted, ok := strings.CutPrefix(strings.TrimLeft(rest, blank), `"`)
	if !ok || len(quoted) == len(rest)-1 {
		return "", "", "", false
	}
	var name []byte
	if dotted {
		name = []byte(subsection + ".")
	}
	for i := 0; i < len(quoted) && quoted[i] != '\n'; i++ {
		if quoted[i] == '"' {
			rest, ok = strings.CutPrefix(quoted[i+1:], "]")
			return section, string(name), rest, ok
		}
		if quoted[i] == '\\' && i+1 < len(quoted) && quoted[i+1] != '\n' {
			i++
		}
		name = append(name, quoted[i])
	}
	return "", "", "", false
}

func cutEntry(text string, entry *Entry) (rest string, ok bool) {
	entry.Name, rest = cutName(text, "")
	rest = strings.TrimLeft(rest, " \t")
	switch {
	case entry.Name == "" || entry.Name[0] < 'a':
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

func cutValue(text string) (value, rest string, ok bool) {
	var out []byte
	kept := 0 // the length without trailing blanks
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:kept]), rest, !quoted
		case !quoted && strings.IndexByte(blank, c) >= 0:
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			if i++; i == len(text) {
				break
			}
			if which := strings.IndexByte(`ntb\"`, text[i]); which >= 0 {
				out = append(out, "\n\t\b\\\""[which])
			} else if text[i] != '\n' {
				return "", "", false
			}
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
	return string(out[:kept]), "", !quoted
}

// FormatConfig writes entries as a file that git reads back unchanged.
func FormatConfig(entries []Entry) string {
	subsection := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	value := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var out strings.Builder
	for i, e := range entries {
		if i == 0 || e.Section != entries[i-1].Section || e.Subsection != entries[i-1].Subsection {
			out.WriteString("[" + e.Section)
			if e.Subsection != "" {
				out.WriteString(` "` + subsection.Replace(e.Subsection) + `"`)
			}
			out.WriteString("]\n")
		}
		out.WriteString("\t" + e.Name)
		if !e.Bare {
			out.WriteString(` = "` + value.Replace(e.Value) + `"`)
		}
		out.WriteString("\n")
	}
	return out.String()
}
