package secret

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"cordon/policies"
)

// A wordSet is one list of words from the built-in data. It is indexed when it is first asked.
type wordSet struct {
	list  *policies.List
	once  sync.Once
	words map[string]bool
}

var (
	booleans      = wordSet{list: &policies.SecretFiles.Words.Booleans}
	secretNames   = wordSet{list: &policies.SecretFiles.Words.SecretNames}
	aboutNames    = wordSet{list: &policies.SecretFiles.Words.AboutNames}
	commonValues  = wordSet{list: &policies.SecretFiles.Words.Values}
	regionParts   = wordSet{list: &policies.SecretFiles.Words.Regions}
	zoneAreas     = wordSet{list: &policies.SecretFiles.Words.Zones}
	proseWords    = wordSet{list: &policies.SecretFiles.Words.Prose}
	proseWarnings = wordSet{list: &policies.SecretFiles.Words.ProseWarnings}
)

func (s *wordSet) has(word string) bool {
	s.once.Do(func() {
		s.words = map[string]bool{}
		for _, entry := range *s.list {
			for word := range strings.FieldsSeq(entry.Value) {
				s.words[word] = true
			}
		}
	})
	return s.words[strings.ToLower(word)]
}

func isListedWord(word string) bool {
	return proseWords.has(word) || commonValues.has(word) || booleans.has(word)
}

const digits = "0123456789"

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLower(r rune) bool  { return 'a' <= r && r <= 'z' }
func isUpper(r rune) bool  { return 'A' <= r && r <= 'Z' }
func isLetter(r rune) bool { return isLower(r) || isUpper(r) }

func isNotAlphanumeric(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// consistsOf reports whether text is not empty, and all its characters pass the test.
func consistsOf(text string, test func(rune) bool) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !test(r) })
}

func all(words []string, test func(string) bool) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !test(word) })
}

// splitCamel splits a word such as "myAPIKey" into "my", "API" and "Key".
func splitCamel(word string) []string {
	var parts []string
	start := 0
	for i := 1; i < len(word); i++ {
		followsLower := !isUpper(rune(word[i-1]))
		precedesLower := i+1 < len(word) && isLower(rune(word[i+1]))
		if isUpper(rune(word[i])) && (followsLower || precedesLower) {
			parts = append(parts, word[start:i])
			start = i
		}
	}
	return append(parts, word[start:])
}

// IsPlain reports whether text is made of words and short numbers, as names, paths and versions are and as random
// tokens are not. It ignores punctuation. A password that a person chose may well be plain.
func IsPlain(text string) bool {
	const longest = 200
	return len(text) <= longest && !hasToken(text) && all(strings.FieldsFunc(text, isNotAlphanumeric), isPlainWord)
}

func isPlainWord(word string) bool {
	if !consistsOf(word, func(r rune) bool { return isLetter(r) || isDigit(r) }) {
		return false
	}
	if word == strings.ToUpper(word) || word == strings.ToLower(word) {
		return isPlainPart(word)
	}
	// Random text changes case every second letter or so, and makes parts without a vowel.
	parts := splitCamel(word)
	if all(parts, isListedWord) {
		return true
	}
	odd, numbered := 0, 0
	for _, part := range parts {
		isShort := len(part) < 3 && !isListedWord(part)
		if isShort || !isPronounceable(strings.TrimRight(part, digits)) {
			odd++
		}
		if strings.ContainsAny(part, digits) {
			numbered++
		}
	}
	isLongEnough := len(parts) == 1 || len(word) >= 3*len(parts)
	const longestInCapitals = 12
	isMostlyLower := len(word) <= longestInCapitals || 2*count(word, isLower) > len(word)
	return isLongEnough && isMostlyLower && odd <= 1 && numbered <= 1 && all(parts, isPlainPart)
}

// isPlainPart judges a word without a change of case, such as "oauth2", "I18N" or "PGSSLROOTCERT".
func isPlainPart(part string) bool {
	const longest, longestWithInnerDigits, longestAcronym = 24, 6, 11
	stem := strings.TrimRight(part, digits)
	switch {
	case len(part)-len(stem) > 5:
		return false
	case strings.ContainsAny(stem, digits):
		return len(part) <= longestWithInnerDigits && len(strings.FieldsFunc(part, isLetter)) == 1
	default:
		return len(stem) <= longestAcronym || len(stem) <= longest && 5*count(stem, isVowel) >= len(stem)
	}
}

func isVowel(r rune) bool { return strings.ContainsRune("aeiouyAEIOUY", r) }

func count(word string, test func(rune) bool) int {
	n := 0
	for _, r := range word {
		if test(r) {
			n++
		}
	}
	return n
}

// isPronounceable reports whether word is made of letters, in an order that a language might put them in.
func isPronounceable(word string) bool {
	const longest, longestAcronym, mostConsonants = 16, 3, 4
	if !consistsOf(word, isLetter) || len(word) > longest {
		return false
	}
	if len(word) <= longestAcronym || commonValues.has(word) {
		return true
	}
	isShortRun := func(run string) bool { return len(run) <= mostConsonants }
	return 6*count(word, isVowel) >= len(word) && all(strings.FieldsFunc(word, isVowel), isShortRun)
}
