package mask

import "strings"

// An extentFinder finds where values end. Loaders disagree on that, so it takes the furthest end that any would.
type extentFinder struct {
	text string
	// budget is the number of bytes left to search, since a hostile file could make every line search all the others.
	budget int
}

// valueEnd returns the end of the value that starts at start. What is left of that line is blank or a comment.
func (f *extentFinder) valueEnd(start int) int {
	end := max(f.quotedEnd(start), f.shellEnd(start), f.heredocEnd(start))
	end = f.commentStart(end)
	for checked := start; f.budget > 0; {
		part := f.text[checked:end]
		checked = end
		switch {
		case strings.LastIndex(part, pemStart) > strings.LastIndex(part, pemEnd):
			end = f.commentStart(f.search(end, pemEnd))
		case strings.HasSuffix(part, `\`) && end < len(f.text):
			end = f.commentStart(nextLine(f.text, end))
		default:
			return start + len(strings.TrimRight(f.text[start:end], whitespace))
		}
	}
	return end
}

// search returns the index of want at or after i, or the end of the text.
func (f *extentFinder) search(i int, want string) int {
	n := strings.Index(f.text[i:], want)
	if n < 0 {
		n = len(f.text) - i
	}
	f.budget -= n
	return i + n
}

// commentStart returns the end of the line that i is in, less a comment after i and the blanks before it.
func (f *extentFinder) commentStart(i int) int {
	end := lineEnd(f.text, i)
	for j := max(i, 1); j < end; j++ {
		if f.startsComment(j) {
			end = j
		}
	}
	return i + len(strings.TrimRight(f.text[i:end], blanks))
}

// startsComment wants a blank before the #, since several loaders take abc#def for one value.
func (f *extentFinder) startsComment(i int) bool {
	return f.text[i] == '#' && i > 0 && (f.text[i-1] == ' ' || f.text[i-1] == '\t')
}

// quotedEnd returns the end of a value that starts with a quote, for a loader in which a backslash escapes any quote.
func (f *extentFinder) quotedEnd(start int) int {
	if start == len(f.text) || !isQuote(f.text[start]) {
		return start
	}
	quote := f.text[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(f.text[start:], triple) {
		return min(f.search(start+len(triple), triple)+len(triple), len(f.text))
	}
	end := start
	for i := f.search(start+1, quote); i < len(f.text); i = f.search(i+1, quote) {
		end = i + 1
		// After \\ some loaders end the value and some do not. It is taken to end if the line does.
		isEscaped := f.text[i-1] == '\\'
		if !isEscaped || f.text[i-2] == '\\' && (end == len(f.text) || f.text[end] == '\n' || f.text[end] == '\r') {
			break
		}
	}
	return end
}

// shellEnd returns where a shell would end the value, or a reader of JSON. It returns start if they would fail.
func (f *extentFinder) shellEnd(start int) int {
	var quote byte
	depth := 0
	i := start
	defer func() { f.budget -= i - start }()
	for ; i < len(f.text); i++ {
		c := f.text[i]
		switch {
		case strings.HasPrefix(f.text[i:], "\\\r\n"):
			i += 2
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case isQuote(c):
			quote = c
		case strings.IndexByte("{[(", c) >= 0 && (i == start || depth > 0 || f.text[i-1] == '$'):
			depth++
		case strings.IndexByte("}])", c) >= 0 && depth > 0:
			depth--
		case depth == 0 && (c == '\n' || c == '\r' || f.startsComment(i)):
			return start + len(strings.TrimRight(f.text[start:i], blanks))
		}
	}
	// A bracket on its own at the end of a line is no password: it opens something that was never closed.
	isOpenBlock := depth > 0 && len(strings.TrimSpace(f.text[start:lineEnd(f.text, start)])) == 1
	if quote == 0 && depth == 0 || isOpenBlock {
		return len(f.text)
	}
	return start
}

// heredocEnd returns the end of the line that ends a here-document which starts in the line at start, or else start.
func (f *extentFinder) heredocEnd(start int) int {
	line := f.text[start:lineEnd(f.text, start)]
	before, after, ok := strings.Cut(line, "<<")
	word := wordAt(after, skip(after, 0, `-~"' `), "_")
	// Elsewhere, << is more likely two characters of a password.
	startsWord := before == "" || strings.HasSuffix(before, " ") || strings.HasSuffix(before, "cat")
	if !ok || word == "" || !startsWord {
		return start
	}
	i := nextLine(f.text, start)
	for i < len(f.text) && strings.TrimSpace(f.text[i:lineEnd(f.text, i)]) != word {
		i = nextLine(f.text, i)
	}
	f.budget -= i - start
	return lineEnd(f.text, i)
}

// indentedEnd returns the end of the last of the lines after end that are indented by more than indent.
func (f *extentFinder) indentedEnd(end, indent int) int {
	for i := nextLine(f.text, end); i < len(f.text); i = nextLine(f.text, i) {
		first := skip(f.text, i, blanks)
		if first == lineEnd(f.text, i) {
			continue
		}
		if first-i <= indent {
			break
		}
		end = lineEnd(f.text, i)
	}
	return end
}
