package secret

import (
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/shell"
)

// IsHarmless reports whether a command may see this value of a variable or a setting, although no rule names it.
// A value is harmless only if it plainly is: whatever is in doubt is not.
func IsHarmless(name, value string) bool {
	const longest = 400
	switch {
	case len(value) > longest:
		return false
	case value == "" || booleans.has(value) || isReference(value):
		return true
	case SuggestsSecret(name):
		return false
	}
	return isHarmlessItem(value) || isHarmlessList(value)
}

// SuggestsSecret is a wider [IsName]: it knows PINs and the like, and words in any spelling. A name such as TOKEN_TTL,
// whose last word tells that it is only about a secret, does not count.
func SuggestsSecret(name string) bool {
	words := wordsOfName(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	// MAX_TOKENS is a limit, and API_TOKENS is not.
	isAbout := aboutNames.has(last) && (!strings.EqualFold(last, "tokens") || hasWord(words, "max"))
	return !isAbout && mentionsSecret(name)
}

func hasWord(words []string, want string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, want) })
}

func wordsOfName(name string) []string {
	var words []string
	for field := range strings.FieldsFuncSeq(name, isNotAlphanumeric) {
		words = append(words, splitCamel(field)...)
	}
	return words
}

// joinedEndings mark a secret even at the end of a longer word, as in DBPASS and userpin.
var joinedEndings = []string{"PASS", "PWD", "PW", "KEY", "PIN", "OTP", "SEED", "SALT", "CVV"}

func mentionsSecret(text string) bool {
	if containsAny(strings.ToUpper(text), NameParts) {
		return true
	}
	words := slices.Concat(wordsOfName(text), strings.FieldsFunc(text, isNotAlphanumeric))
	return slices.ContainsFunc(words, func(word string) bool {
		word = strings.ToUpper(strings.TrimRight(word, digits))
		endsWord := func(ending string) bool { return strings.HasSuffix(word, ending) }
		return slices.Contains(NameWords, word) || secretNames.has(word) || slices.ContainsFunc(joinedEndings, endsWord)
	})
}

// isReference reports whether value is ${NAME}, with no default. $NAME could be a password that starts with $.
func isReference(value string) bool {
	rest, ok := cutReference(value)
	return ok && rest == ""
}

func cutReference(value string) (rest string, ok bool) {
	inner, hasStart := strings.CutPrefix(value, "${")
	name, rest, hasEnd := strings.Cut(inner, "}")
	name = strings.TrimRight(name, ":-?")
	return rest, hasStart && hasEnd && consistsOf(name, shell.IsNameRune) && IsPlain(name)
}

func isHarmlessItem(value string) bool {
	if rest, ok := cutReference(value); ok {
		return isPlainPath(rest)
	}
	if name, ok := strings.CutPrefix(value, "$"); ok {
		isName := consistsOf(name, func(r rune) bool { return isUpper(r) || r == '_' })
		return isName && strings.Contains(name, "_") && IsPlain(name)
	}
	if path, ok := strings.CutPrefix(strings.TrimPrefix(value, "."), "/"); ok && path != "" {
		return all(strings.Split(strings.TrimSuffix(path, "/"), "/"), isCommonName)
	}
	return booleans.has(value) || isCommonName(value) || isQuantity(value) || isVersion(value) ||
		isDjangoModule(value) || isLocale(value) || isPlace(value) || IsLocalHost(value) || isLocalURL(value)
}

// isCommonName accepts a common word, or two as in app.py and myapp_development.
func isCommonName(value string) bool {
	if i := strings.IndexAny(value, "._-"); i > 0 && commonValues.has(value[:i]) && commonValues.has(value[i+1:]) {
		return true
	}
	return commonValues.has(value)
}

// isDjangoModule accepts the likes of mysite.settings.dev, without which Django does not start.
func isDjangoModule(value string) bool {
	names := strings.Split(value, ".")
	isName := func(name string) bool { return consistsOf(name, shell.IsNameRune) }
	isModule := len(names) > 1 && (names[0] == "django" || slices.Contains(names, "settings"))
	return isModule && all(names, isName) && IsPlain(value)
}

// isHarmlessList accepts "a,b", `["a", "b"]`, and local hosts with spaces between them.
func isHarmlessList(value string) bool {
	if value == "[]" || value == "{}" || all(strings.Split(value, " "), IsLocalHost) {
		return true
	}
	if strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") {
		value = value[1 : len(value)-1]
	}
	// Many short numbers may be a long one in groups, or the bytes of a key.
	const mostNumbers = 2
	numbers := 0
	for item := range strings.SplitSeq(value, ",") {
		item = strings.Trim(item, ` "'`)
		if isQuantity(item) {
			numbers++
		}
		if numbers > mostNumbers || !isHarmlessItem(item) {
			return false
		}
	}
	return true
}

var units = []string{
	"", "%", "ms", "s", "sec", "seconds", "m", "min", "minutes", "h", "hour", "hours", "d", "day", "days", "w", "y",
	"b", "k", "kb", "kib", "mb", "mi", "mib", "g", "gb", "gi", "gib",
}

// isQuantity accepts a number that is too short or too round to identify anything, with or without a unit.
func isQuantity(value string) bool {
	const longest, longestRound = 5, 10
	number := strings.TrimRightFunc(value, func(r rune) bool { return !isDigit(r) })
	unit := strings.ToLower(strings.TrimPrefix(value[len(number):], " "))
	number = strings.Replace(strings.TrimPrefix(number, "-"), ".", "", 1)
	if !slices.Contains(units, unit) || !consistsOf(number, isDigit) || len(number) > longestRound {
		return false
	}
	n, _ := strconv.ParseUint(number, 10, 64)
	return len(number) <= longest || n%1000 == 0 || n%1024 == 0 || n%3600 == 0
}

// isVersion accepts the likes of v2 and 18.20.4.
func isVersion(value string) bool {
	parts := strings.Split(strings.TrimPrefix(value, "v"), ".")
	return len(parts) <= 3 && all(parts, func(part string) bool { return len(part) <= 2 && consistsOf(part, isDigit) })
}

// isLocale accepts the likes of en-us and de_DE.UTF-8.
func isLocale(value string) bool {
	value, encoding, hasEncoding := strings.Cut(value, ".")
	if len(value) != len("en_US") || hasEncoding && !commonValues.has(encoding) {
		return false
	}
	return commonValues.has(value[:2]) && (value[2] == '_' || value[2] == '-') && consistsOf(value[3:], isLetter)
}

// isPlace accepts time zones and the regions of clouds, such as America/New_York and us-east-1.
func isPlace(value string) bool {
	if area, city, ok := strings.Cut(value, "/"); ok {
		words := strings.Split(city, "_")
		return zoneAreas.has(area) && len(words) <= 3 && all(words, isProseWord)
	}
	if value == "" || !isDigit(rune(value[len(value)-1])) {
		return false
	}
	return all(strings.Split(strings.TrimSuffix(value[:len(value)-1], "-"), "-"), regionParts.has)
}
