package mask

import (
	"strings"

	"cordon/internal/base/secret"
	"cordon/policies"
)

// A lineScanner scans the formats in which a line is a setting or a comment.
type lineScanner struct {
	extentFinder
	format Format
	spans  []span
	// followsFragment is true if the line before may be part of a value that goes on in this one.
	followsFragment bool
	// followsWarning is true if the line before is a comment that speaks of a secret, or holds one.
	followsWarning bool
	// parents holds the keys that the line is nested in, in YAML.
	parents []parent
}

type parent struct {
	key    string
	indent int
}

func scanLines(f Format, text string) (spans []span, ok bool) {
	const searchesOfEachByte = 20
	s := lineScanner{extentFinder: extentFinder{text, MaxSize + searchesOfEachByte*len(text)}, format: f}
	for i := 0; i < len(text) && s.budget > 0; {
		i = nextLine(text, s.scanLine(i))
	}
	return s.spans, s.budget > 0
}

// scanLine scans the line at lineStart with the lines that continue it, and returns an index in the last of them.
func (s *lineScanner) scanLine(lineStart int) int {
	start, end := skip(s.text, lineStart, blanks), lineEnd(s.text, lineStart)
	line := strings.TrimRight(s.text[start:end], blanks)
	if line == "" || policies.SecretFiles.Content.Directives.Contains(line) || s.isBareLine(line) {
		s.followsFragment, s.followsWarning = false, false
		return end
	}
	if line[0] == '#' || line[0] == ';' && s.format != YAML {
		s.scanComment(skip(s.text, start, "#;"), end)
		return end
	}
	s.followsWarning = false
	h, hasHead := s.headAt(start, end)
	if !hasHead {
		return s.hideUnparsed(start, s.valueEnd(start))
	}
	valueEnd := s.valueEnd(h.valueStart)
	if s.format == INI || s.format == YAML && valueEnd > h.valueStart {
		valueEnd = s.indentedEnd(valueEnd, h.keyStart-lineStart)
	}
	if !s.isKey(h, s.text[h.valueStart:valueEnd]) {
		return s.hideUnparsed(start, valueEnd)
	}
	if s.format == YAML {
		h.key = s.nest(h.key, h.keyStart-lineStart)
	}
	s.scanValue(h, valueEnd, true)
	return valueEnd
}

// nest returns the key with those of its parents, so that a parent named "passwords" hides its children's values.
func (s *lineScanner) nest(key string, indent int) string {
	for len(s.parents) > 0 && s.parents[len(s.parents)-1].indent >= indent {
		s.parents = s.parents[:len(s.parents)-1]
	}
	if len(s.parents) > 0 {
		key = s.parents[len(s.parents)-1].key + "." + key
	}
	s.parents = append(s.parents, parent{key, indent})
	s.budget -= len(key)
	return key
}

// hideUnparsed turns the lines from start to end into one comment, and returns the end of the last.
func (s *lineScanner) hideUnparsed(start, end int) int {
	end = lineEnd(s.text, end)
	setting := Setting{UnparsedKey, s.text[start:end]}
	s.spans = append(s.spans, span{Setting: setting, start: start, end: end, placeholder: "# " + Marker})
	s.followsFragment = true
	return end
}

// scanComment scans a comment that fills its line, and may be a setting.
func (s *lineScanner) scanComment(start, end int) {
	start = skip(s.text, start, blanks)
	before := len(s.spans)
	if h, ok := s.headAt(start, end); ok && h.isAssignment {
		oneLine := extentFinder{s.text[:end], s.budget}
		valueEnd := oneLine.valueEnd(h.valueStart)
		s.budget = oneLine.budget
		if s.isKey(h, s.text[h.valueStart:valueEnd]) {
			s.scanValue(h, valueEnd, false)
			s.followsWarning = !s.spans[before].isHarmless
			return
		}
	}
	s.spans = append(s.spans, commentSpans(s.text, start, end, s.followsWarning || s.followsFragment)...)
	s.followsFragment = len(s.spans) > before
	s.followsWarning = secret.SpeaksOfSecret(s.text[start:end])
}

// scanValue adds the spans for a setting's value, and for the comment after it.
func (s *lineScanner) scanValue(h head, end int, isLive bool) {
	raw := s.text[h.valueStart:end]
	value, quote := unquote(raw)
	v := valueSpan(h.key, value, h.valueStart+len(quote), quote)
	v.isLive = isLive
	v.isHarmless = v.isHarmless || s.format != Dotenv && isToolSetting(h.key, value)
	isOneString := quote != "" && !strings.Contains(strings.ReplaceAll(value, `\`+quote, ""), quote)
	v.mayHoldOthers = !isOneString && hasAssignment(value)
	comment := skip(s.text, end, blanks)
	hasComment := comment < len(s.text) && s.text[comment] == '#'
	if raw == "" && hasComment {
		// A token here would run into the comment.
		v.start, v.end = h.separatorEnd, h.separatorEnd
	}
	s.spans = append(s.spans, v)
	if hasComment {
		// Docker takes the comment for a part of the value.
		isNearSecret := !v.isHarmless || secret.SuggestsSecret(h.key)
		s.spans = append(s.spans, commentSpans(s.text, comment+1, lineEnd(s.text, comment), isNearSecret)...)
	}
	const shortestWrappedLine = 40
	isUnclosed := quote == "" && raw != "" && isQuote(raw[0])
	isWrapped := len(raw) >= shortestWrappedLine && isMadeOf(raw, "+/-_")
	s.followsFragment = !v.isHarmless && (isUnclosed || isWrapped)
}

// hasAssignment reports whether a later line of value reads like a setting, or a later word like NAME=value.
// In a connection string such as "host=a user=b", the names are not in upper case.
func hasAssignment(value string) bool {
	firstLineEnd := lineEnd(value, 0)
	for i := 1; i < len(value); i++ {
		if !strings.Contains(whitespace, value[i-1:i]) {
			continue
		}
		name := wordAt(value, i, "_.-#")
		if name == "" {
			continue
		}
		rest, isAssigned := strings.CutPrefix(value[skip(value, i+len(name), blanks):], "=")
		isPadding := rest == "" || strings.ContainsAny(rest[:1], "=\r\n")
		if isAssigned && !isPadding && (i > firstLineEnd || name == strings.ToUpper(name)) {
			return true
		}
	}
	return false
}
