// Package scrub blanks secrets out of what a server sends. A blank is as long as
// what it replaces, so that every length in the protocol stays true.
package scrub

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// A Set is the spellings of some secrets. The zero one has none.
type Set struct {
	spellings [][]byte
	longest   int
	// spaced is set if a spelling holds white space.
	spaced bool
}

// With returns a set that also has secret: as it is, escaped for a URL or JSON, and within any base64.
func (s Set) With(secret string) Set {
	const shortestEncoded = 8         // anything shorter would match by chance
	quoted, _ := json.Marshal(secret) // any string can be
	inJSON := string(quoted[1 : len(quoted)-1])
	spellings := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)}
	for before := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			// The characters at either end depend on the neighbours too.
			encoded := encoding.EncodeToString([]byte(strings.Repeat(" ", before) + secret))
			if start, end := (8*before+5)/6, 8*(before+len(secret))/6; end-start >= shortestEncoded {
				spellings = append(spellings, encoded[start:end])
			}
		}
	}
	var more Set
	for _, text := range spellings {
		more.spellings = append(more.spellings, []byte(text))
	}
	return s.And(more)
}

// And returns a set that has the secrets of both.
func (s Set) And(other Set) Set {
	all := slices.Concat(s.spellings, other.spellings)
	// The longest comes first, as one secret may be part of another.
	slices.SortFunc(all, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	s.spellings = slices.DeleteFunc(slices.CompactFunc(all, bytes.Equal), func(spelling []byte) bool { return len(spelling) == 0 })
	for _, spelling := range s.spellings {
		s.longest = max(s.longest, len(spelling))
		s.spaced = s.spaced || bytes.ContainsFunc(spelling, func(r rune) bool { return r <= ' ' })
	}
	return s
}

// Text returns text without the secrets.
func (s Set) Text(text string) string { return string(s.blank([]byte(text))) }

// In reports whether text holds a secret, in any case.
func (s Set) In(text string) bool {
	lower := []byte(strings.ToLower(text))
	return slices.ContainsFunc(s.spellings, func(spelling []byte) bool { return bytes.Contains(lower, bytes.ToLower(spelling)) })
}

func (s Set) blank(data []byte) []byte {
	for _, spelling := range s.spellings {
		for rest := data; ; {
			at := bytes.Index(rest, spelling)
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte("*"), len(spelling)))
			rest = rest[at+len(spelling):]
		}
	}
	return data
}

// overlap is how much of a secret can have come before it is recognised.
func (s Set) overlap() int { return max(s.longest-1, 0) }
