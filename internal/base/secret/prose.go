package secret

import (
	"slices"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/shell"
)

// IsProse reports whether the text of a comment is plainly words. Any word could be a password, so all its words must
// be common ones if the comment is near a secret, speaks of one, or does not read like a sentence or a heading.
func IsProse(comment string, isNearSecret bool) bool {
	const shortestSentence = 4
	words, rare := 0, 0
	fields := strings.Fields(comment)
	for i, field := range fields {
		// In "password: postgres", a common word is the secret.
		isStated := i > 0 && i == len(fields)-1 && introducesValue(fields[i-1])
		word := strings.TrimRight(strings.TrimLeft(field, "(\"'`*[<#"), ".,:;!?)\"'`*]>")
		if isDecoration(field) || IsPlainURL(word) || isVariableName(word) {
			continue
		}
		words++
		switch {
		case isCommonWord(word) && !isStated:
		case isHarmlessItem(word) || all(strings.FieldsFunc(word, isJoiner), isProseWord) && word != "":
			rare++
		default:
			return false
		}
	}
	if rare == 0 {
		return true
	}
	// A phrase that recovers a wallet has hardly any common words.
	isWordList := words >= shortestSentence && 3*rare > 2*words
	isLabelled := words < shortestSentence && strings.ContainsAny(comment, ":/=")
	return !isNearSecret && !SpeaksOfSecret(comment) && words > 1 && !isWordList && !isLabelled
}

// SpeaksOfSecret reports whether a comment has a word that may announce a secret.
func SpeaksOfSecret(comment string) bool {
	return mentionsSecret(comment) || slices.ContainsFunc(wordsOfName(comment), proseWarnings.has)
}

func introducesValue(field string) bool {
	return field == "is" || field == "was" || field == "/" || strings.HasSuffix(field, ":")
}

func isJoiner(r rune) bool { return strings.ContainsRune("-/.'’", r) }

func isCommonWord(word string) bool {
	parts := strings.FieldsFunc(word, isJoiner)
	return isListedWord(word) || word == ".env" || len(parts) == 2 && all(parts, isListedWord)
}

// isProseWord accepts a word in lower case, in upper case, or with a capital first letter.
func isProseWord(word string) bool {
	return isPronounceable(word) && (word[1:] == strings.ToLower(word[1:]) || word == strings.ToUpper(word))
}

// isVariableName accepts the likes of DATABASE_URL.
func isVariableName(word string) bool {
	return consistsOf(word, shell.IsNameRune) && strings.Contains(word, "_") && word == strings.ToUpper(word) &&
		all(strings.Split(word, "_"), isPronounceable)
}

// isDecoration accepts rules, bullets and arrows, which repeat a few signs.
func isDecoration(field string) bool {
	const mostSigns = 3
	signs := []rune(field)
	slices.Sort(signs)
	return utf8.ValidString(field) && consistsOf(field, isNotAlphanumeric) && len(slices.Compact(signs)) <= mostSigns
}
