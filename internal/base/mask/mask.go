// Package mask says which files may hold secrets, and makes the masked copy that a command sees in place of one: the
// same text, with a placeholder for each value that is not plainly harmless. It reads no files.
//
// A scanner for each format finds the spans of the text that must not be shown, and [Copy] replaces them. lines.go
// scans the formats with one setting on a line, nested.go JSON and Terraform's variables, and logins.go lists of
// logins. whole.go judges the files that have no keys.
package mask

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Format is the syntax of a secret file.
type Format string

// The formats. A file in one of the last three is either ordinary or closed.
const (
	Dotenv  Format = "dotenv"
	Npmrc   Format = "npmrc"
	INI     Format = "ini"
	YAML    Format = "yaml"
	Netrc   Format = "netrc"
	URLs    Format = "urls"
	TFVars  Format = "tfvars"
	JSON    Format = "json"
	Key     Format = "key"
	Account Format = "account"
	Closed  Format = "closed"
)

// MaxSize is the size of the largest file that is worth reading. The caller closes a larger one, unless its format is
// [Key] or [Account], for which it passes the first MaxSize bytes.
const MaxSize = 1 << 20

// The keys of the Settings that are not settings. No real key is spelled like these.
const (
	CommentKey  = "(comment)"
	UnparsedKey = "(unparsed)"
)

// A Setting is something that a masked copy hides. Value is as it is written, less the quotes around it.
// A setting that is commented out has its usual Key. A file that is closed is one Setting with an empty Key.
type Setting struct{ Key, Value string }

// Options say what a masked copy shows although it is not harmless. They hold no secret.
type Options struct {
	// Known holds the Fingerprints of the Settings that commands know already.
	Known []string
	// Revealed holds the keys whose values are shown, except where they are commented out.
	Revealed []string
	// Tokens holds the text to put in place of a key's value. It wins over Known and Revealed.
	Tokens map[string]string
}

// A Result says what a command sees of a file.
type Result struct {
	// Text is the masked copy. It is the file's own text if nothing is changed, and empty if the file is closed.
	Text string
	// Hidden holds the keys that got a placeholder or a token, in order and once each. They are safe to print.
	Hidden []string
	// IsChanged is false for an ordinary file, and true for a masked or a closed one.
	IsChanged bool
	IsClosed  bool
}

// A span is a part of the text that a masked copy may replace.
type span struct {
	Setting
	start, end  int
	placeholder string
	// isHarmless spans are replaced only by a token.
	isHarmless bool
	// isLive is true for the value of a key that a loader would read, and false in comments.
	isLive bool
	// mayHoldOthers is true if some loader would find further settings in the value, so that it cannot be revealed.
	mayHoldOthers bool
	// quote goes around a token, where the format wants quotes that the value lacks.
	quote string
}

// Fingerprint identifies a setting, whatever its line ends. A value that is easy to guess can be found from it.
func Fingerprint(s Setting) string {
	value := strings.ReplaceAll(s.Value, "\r\n", "\n")
	sum := sha256.Sum256([]byte(strconv.Quote(s.Key) + value))
	return hex.EncodeToString(sum[:16])
}

// Fingerprints returns those of the settings that a command has or may have written. Of several values for one key
// only the last counts. Otherwise a command could write every PIN, and see which one is shown.
func Fingerprints(settings []Setting) (fingerprints []string) {
	isSeen := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		if !isSeen[s.Key] || s.Key == CommentKey || s.Key == UnparsedKey {
			isSeen[s.Key] = true
			fingerprints = append(fingerprints, Fingerprint(s))
		}
	}
	return fingerprints
}

// HasKeys reports whether a file in this format can be shown as a masked copy. Any other is ordinary or closed.
func (f Format) HasKeys() bool { return f != Key && f != Account && f != Closed }

// Settings returns everything in text that [Copy] hides with zero Options.
func Settings(f Format, text string) []Setting {
	_, spans, isClosed := scan(f, text)
	if isClosed {
		return []Setting{{Value: text}}
	}
	var settings []Setting
	for _, s := range spans {
		if !s.isHarmless {
			settings = append(settings, s.Setting)
		}
	}
	return settings
}

// Copy returns what a command sees of a file with this text. A masked copy has no byte order mark, and is never UTF-16.
func Copy(f Format, text string, o Options) Result {
	known := map[string]bool{}
	for _, fingerprint := range o.Known {
		known[fingerprint] = true
	}
	decoded, spans, isClosed := scan(f, text)
	if isClosed && !known[Fingerprint(Setting{Value: text})] {
		return Result{IsChanged: true, IsClosed: true}
	}
	var result Result
	var out strings.Builder
	isListed := map[string]bool{}
	copied := 0
	for _, s := range spans {
		replacement, isReplaced := s.replacement(o, known)
		if !isReplaced {
			continue
		}
		out.WriteString(decoded[copied:s.start])
		out.WriteString(replacement)
		copied = s.end
		result.IsChanged = true
		if s.isLive && !isListed[s.Key] {
			isListed[s.Key] = true
			result.Hidden = append(result.Hidden, s.Key)
		}
	}
	result.Text = text
	if result.IsChanged {
		result.Text = out.String() + decoded[copied:]
	}
	return result
}

func (s span) replacement(o Options, known map[string]bool) (text string, isReplaced bool) {
	if token, ok := o.Tokens[s.Key]; ok && s.isLive {
		return s.quote + token + s.quote, token != s.Value
	}
	isRevealed := s.isLive && !s.mayHoldOthers && slices.Contains(o.Revealed, s.Key)
	return s.placeholder, !s.isHarmless && !isRevealed && !known[Fingerprint(s.Setting)]
}

// scan returns the spans of the decoded text in order. A file that cannot be scanned is closed.
func scan(f Format, text string) (decoded string, spans []span, isClosed bool) {
	decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), text)
	switch {
	case err == nil && strings.TrimSpace(decoded) == "" && len(text) < MaxSize:
		return decoded, nil, false
	case f == Key:
		return decoded, nil, err != nil || mayHoldKey(decoded, len(text) >= MaxSize)
	case f == Account:
		return decoded, nil, err != nil || holdsAccount(decoded)
	case err != nil || len(text) > MaxSize || strings.Contains(decoded, "\x00"):
		return decoded, nil, true
	}
	ok := false
	switch f {
	case Dotenv, Npmrc, INI, YAML:
		spans, ok = scanLines(f, decoded)
	case TFVars, JSON:
		spans, ok = scanNested(decoded)
	case Netrc:
		spans, ok = scanNetrc(decoded)
	case URLs:
		spans, ok = scanURLs(decoded), true
	default:
	}
	if !ok {
		return decoded, nil, true
	}
	return decoded, spans, false
}

// lineEnd returns the index of the line end at or after i. A lone CR is one too.
func lineEnd(text string, i int) int {
	if n := strings.IndexAny(text[i:], "\r\n"); n >= 0 {
		return i + n
	}
	return len(text)
}

// nextLine returns the start of the line after the one that i is in.
func nextLine(text string, i int) int {
	i = lineEnd(text, i)
	if strings.HasPrefix(text[i:], "\r\n") {
		return i + 2
	}
	return min(i+1, len(text))
}

const (
	blanks     = " \t"
	whitespace = " \t\r\n"
)

// skip returns the index of the first byte at or after i that is not in set.
func skip(text string, i int, set string) int {
	return len(text) - len(strings.TrimLeft(text[i:], set))
}
