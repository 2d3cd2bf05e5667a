// Package scrub replaces secrets by asterisks in what a server sends. The asterisks are as many as the bytes that they
// replace, so every length in the protocol stays true.
//
// Start reading at [Set]. [Writer] scrubs a stream of bytes, and [Set.CopyFrames] a WebSocket.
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

// A Set holds some secrets, each in all the spellings in which a server is likely to echo it.
// The zero value is the empty set. A Set never changes, so it is safe for concurrent use.
type Set struct {
	// spellings is sorted by length, the longest first, because one secret may be part of another.
	spellings [][]byte
	// hasSpace is set if a spelling holds white space, and so can span several words.
	hasSpace bool
}

// With returns a set that also has secret: as it is, escaped for a URL or for JSON, and as part of any base64 text.
func (s Set) With(secret string) Set {
	quoted, _ := json.Marshal(secret) // Encoding a string cannot fail.
	inJSON := string(quoted[1 : len(quoted)-1])
	spellings := []string{
		secret,
		url.QueryEscape(secret),
		url.PathEscape(secret),
		inJSON,
		strings.ReplaceAll(inJSON, "/", `\/`),
	}
	var added Set
	for _, spelling := range append(spellings, base64Spellings(secret)...) {
		added.spellings = append(added.spellings, []byte(spelling))
	}
	return s.Union(added)
}

// base64Spellings returns the ways in which a secret can appear inside a longer base64 text. base64 encodes groups of
// three bytes, so the result depends on the secret's offset in its group. The characters at either end that also
// depend on the neighbouring bytes are left out.
func base64Spellings(secret string) []string {
	const bitsPerByte, bitsPerCharacter = 8, 6
	const shortest = 8 // Anything shorter would match by chance.
	var spellings []string
	for offset := range 3 {
		start := (offset*bitsPerByte + bitsPerCharacter - 1) / bitsPerCharacter
		end := (offset + len(secret)) * bitsPerByte / bitsPerCharacter
		if end-start < shortest {
			continue
		}
		padded := []byte(strings.Repeat(" ", offset) + secret)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			spellings = append(spellings, encoding.EncodeToString(padded)[start:end])
		}
	}
	return spellings
}

// Union returns a set that has the secrets of both sets.
func (s Set) Union(other Set) Set {
	all := slices.Concat(s.spellings, other.spellings)
	all = slices.DeleteFunc(all, func(spelling []byte) bool { return len(spelling) == 0 })
	slices.SortFunc(all, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	all = slices.CompactFunc(all, bytes.Equal)
	hasSpace := slices.ContainsFunc(all, func(spelling []byte) bool { return slices.ContainsFunc(spelling, isSpace) })
	return Set{spellings: all, hasSpace: hasSpace}
}

// isSpace reports whether a byte is a space or a control character.
func isSpace(b byte) bool { return b <= ' ' }

// Scrub returns text with asterisks in the place of each secret.
func (s Set) Scrub(text string) string {
	data := []byte(text)
	s.scrubInPlace(data)
	return string(data)
}

// OccursIn reports whether text holds a secret. Unlike Scrub it ignores case.
func (s Set) OccursIn(text string) bool {
	lowered := []byte(strings.ToLower(text))
	for _, spelling := range s.spellings {
		if bytes.Contains(lowered, bytes.ToLower(spelling)) {
			return true
		}
	}
	return false
}

func (s Set) scrubInPlace(data []byte) {
	for _, spelling := range s.spellings {
		rest := data
		for {
			start := bytes.Index(rest, spelling)
			if start < 0 {
				break
			}
			copy(rest[start:], bytes.Repeat([]byte("*"), len(spelling)))
			rest = rest[start+len(spelling):]
		}
	}
}

// longestPartial returns the most bytes of a secret that can have arrived while it is still incomplete. Whoever scrubs
// a stream in pieces must be ready to hold back this many.
func (s Set) longestPartial() int {
	if len(s.spellings) == 0 {
		return 0
	}
	return len(s.spellings[0]) - 1
}

// beginsSecret reports whether more bytes could make a secret of data.
func (s Set) beginsSecret(data []byte) bool {
	return slices.ContainsFunc(s.spellings, func(spelling []byte) bool { return bytes.HasPrefix(spelling, data) })
}
