package darwin

import (
	"slices"
	"strings"
	"unicode"
)

// Names say what cannot be written in some directories, whether or not it exists yet. Each is a path in which * matches
// any text within a name, and ** any number of names. A relative one starts at each of the directories. What is beneath
// a match counts too.
type Names struct {
	// In lists the directories. Each has a rule that makes it writable.
	In        []string
	Protected []string
	// Except are writable all the same.
	Except []string
}

// names writes the rules for the names in a writable directory. Rules for deeper paths come later, and so prevail.
func (w *writer) names(dir string, names Names) {
	w.deny("file-write*", w.matching(dir, names.Protected)...)
	w.allow("file-write*", w.matching(dir, names.Except)...)
}

// matching returns filters for the paths beneath dir that match one of patterns.
// The expressions skip the directory by counting its names, so that its path stays a parameter.
func (w *writer) matching(dir string, patterns []string) (filters []string) {
	var atAnyDepth, atTop []string
	for _, pattern := range patterns {
		relative := strings.TrimPrefix(pattern, dir+"/")
		if rest, isDeep := strings.CutPrefix(relative, "**/"); isDeep {
			atAnyDepth = append(atAnyDepth, expressionOf(rest))
		} else if !strings.HasPrefix(relative, "/") {
			atTop = append(atTop, expressionOf(relative))
		}
	}
	expressions := slices.Concat(alternatives(anyNames, atAnyDepth), alternatives("", atTop))
	for _, spelled := range spellings(dir) {
		start := "^" + strings.Repeat("/[^/]+", strings.Count(spelled, "/"))
		for _, expression := range expressions {
			regex := `(regex "` + start + expression + `(/|$)")`
			filters = append(filters, "(require-all (subpath "+w.parameter(spelled)+") "+regex+")")
		}
	}
	return filters
}

// anyNames is the regular expression for **.
const anyNames = "(/[^/]+)*"

// alternatives joins regular expressions after a common start, a few at a time, so that no string gets very long.
func alternatives(start string, expressions []string) (joined []string) {
	const mostInOne = 4
	for part := range slices.Chunk(expressions, mostInOne) {
		joined = append(joined, start+"("+strings.Join(part, "|")+")")
	}
	return joined
}

// expressionOf returns a regular expression for a relative pattern, with a slash before it. It ignores case, as the disk
// does. A character that would need an escape, or that can be composed in several ways, is taken for a wildcard.
func expressionOf(pattern string) string {
	var expression strings.Builder
	for name := range strings.SplitSeq(pattern, "/") {
		if name == "**" {
			expression.WriteString(anyNames)
			continue
		}
		expression.WriteByte('/')
		for _, c := range name {
			switch {
			case c <= unicode.MaxASCII && unicode.IsLetter(c):
				expression.WriteString("[" + string(unicode.ToLower(c)) + string(unicode.ToUpper(c)) + "]")
			case strings.ContainsRune("0123456789-_ ", c):
				expression.WriteRune(c)
			case c == '.':
				expression.WriteString("[.]")
			default:
				expression.WriteString("[^/]*")
			}
		}
	}
	return expression.String()
}
