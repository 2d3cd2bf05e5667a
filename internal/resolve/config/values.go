package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// A valueType says what a key takes.
type valueType struct {
	// isList is set if the key takes any number of values. In TOML, one value may stand without brackets.
	isList bool
	// isPath is set if each value is a path, in which ~, variables and * are expanded.
	isPath bool
	// isNumber is set if cordon writes the values without quotes.
	isNumber bool
	// text turns one TOML value into text, as a flag would give it. It reports false for a value of the wrong type.
	text func(tomlValue) (string, bool)
	// wanted and example go into the message about a value of the wrong type. For a list, example has no key.
	wanted, example string
	// parse checks the text of an entry, and fills in the entry's field for this type.
	// If a value has several spellings, parse replaces the text by the usual one.
	parse func(*Entry) error
}

// The types of the values of keys.
var (
	paths = valueType{
		isList: true, isPath: true, text: stringText, wanted: "a list of strings", example: `["one", "two"]`,
		parse: checkNotEmpty,
	}
	variableNames   = listOfStrings(checkVariablePattern)
	hosts           = listOfStrings(parseHost)
	commandPatterns = listOfStrings(func(e *Entry) error { return checkCommandPattern(e.Value, e.Origin) })
	ports           = valueType{
		isList: true, isNumber: true, text: scalarText, wanted: "a list of ports", example: "[5432]", parse: parsePort,
	}

	policyName = valueType{text: stringText, wanted: "one string", example: `extends = "default"`, parse: checkNotEmpty}
	tierName   = valueType{text: stringText, wanted: "one word", example: `tier = "full"`, parse: parseTier}
	duration   = valueType{text: numberText, wanted: "a duration", example: `timeout = "30s"`, parse: parseTimeout}

	watchLevel  = oneString(recordExample, parseWatchLevel)
	logSwitch   = oneString(recordExample, parseLogSwitch)
	sessionName = oneString(sessionExample, checkSessionName)
	trueOrFalse = oneString(sessionExample, parseTrueOrFalse)

	// assignments is a TOML table, which [Document.define] reads. Its entries read NAME=VALUE.
	assignments = valueType{isList: true, parse: checkNotEmpty}
	// listOfTables is for [[credential]] and [[approval]], which credential.go and approval.go read.
	// Their entries are descriptions, for "cordon trust" to show.
	listOfTables = valueType{isList: true, parse: checkNotEmpty}
)

const (
	recordExample  = `watch = "light" or log = false`
	sessionExample = `name = "review" or ephemeral = true`
)

func listOfStrings(parse func(*Entry) error) valueType {
	return valueType{
		isList: true, text: stringText, wanted: "a list of strings", example: `["one", "two"]`, parse: parse,
	}
}

func oneString(example string, parse func(*Entry) error) valueType {
	return valueType{text: scalarText, wanted: "one word", example: example, parse: parse}
}

func amountOf(resource policy.Resource) valueType {
	return valueType{
		text: numberText, wanted: "one amount", example: `memory = "2GiB", pids = 512 or cpu_time = "30s"`,
		parse: func(e *Entry) (err error) {
			e.limit, err = parseLimit(resource, e.Value, e.Origin)
			return err
		},
	}
}

// stringText accepts only a string.
func stringText(value tomlValue) (string, bool) {
	text, ok := value.(string)
	return text, ok
}

// scalarText accepts a string, an integer, true or false.
func scalarText(value tomlValue) (string, bool) {
	switch v := value.(type) {
	case int64:
		return strconv.FormatInt(v, 10), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return stringText(value)
}

// numberText is like scalarText, and also accepts a fraction.
func numberText(value tomlValue) (string, bool) {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64), true
	}
	return scalarText(value)
}

// keyword returns text as it is compared with a fixed word, such as "none".
func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func checkNotEmpty(e *Entry) error {
	if e.Value == "" {
		return policy.Mistake(e.Origin, "the value is empty", "remove it, or fill it in")
	}
	return nil
}

func checkNoNUL(text string, origin policy.Origin) error {
	if strings.Contains(text, "\x00") {
		return policy.Mistake(origin, "the value holds a NUL character", "remove it")
	}
	return nil
}

func checkVariablePattern(e *Entry) error {
	if shell.IsVariableName(strings.ReplaceAll(e.Value, "*", "X")) {
		return nil
	}
	// What follows an equals sign may be a secret, so the message leaves it out.
	quoted := strings.SplitAfterN(e.Value, "=", 2)[0]
	return policy.Mistake(e.Origin, fmt.Sprintf("%q is not the name of a variable", quoted),
		"write a name such as DATABASE_URL or a pattern such as MYAPP_*; values go in env.set")
}

func checkCommandPattern(text string, origin policy.Origin) error {
	if strings.TrimSpace(text) == "" || strings.ContainsAny(text, `"'|;&<>`+TypographicQuotes) {
		return policy.Mistake(origin, fmt.Sprintf("%q is not a pattern for one command", text),
			`write its words with no quotes or operators, and * for any: "git push *"`)
	}
	return nil
}

func parseHost(e *Entry) (err error) {
	e.host, err = policy.ParseHostRule(e.Value, e.Origin)
	return err
}

func parsePort(e *Entry) error {
	port, err := policy.ParsePort(e.Value)
	if err != nil {
		return policy.Mistake(e.Origin, err.Error(),
			"write one number, such as 5432: the port is the same on both sides, and on loopback only")
	}
	e.port = port
	return nil
}

func parseTimeout(e *Entry) error {
	timeout, err := ParseDuration(e.Value)
	if err != nil {
		return policy.Mistake(e.Origin, err.Error(), durationHint)
	}
	e.duration = timeout
	return nil
}

func parseTier(e *Entry) error {
	var known []string
	for _, tier := range policy.Tiers {
		known = append(known, string(tier.Name))
	}
	name := keyword(e.Value)
	if name != string(policy.TierAuto) && !slices.Contains(known, name) {
		return policy.Mistake(e.Origin, fmt.Sprintf("%q is not a tier", e.Value),
			fmt.Sprintf(`write "%s" or %q`, strings.Join(known, `", "`), policy.TierAuto))
	}
	e.Value = name
	return nil
}

// ParseTierFlag checks the value of --tier, and returns its usual spelling.
func ParseTierFlag(text string) (string, error) {
	e := Entry{Value: text, Origin: policy.FlagOrigin("tier", keyTier)}
	if err := parseTier(&e); err != nil {
		return "", err
	}
	return e.Value, nil
}

// onOrOff reads the words by which a key under [record] is switched on or off altogether.
func onOrOff(text string) (level policy.Watch, ok bool) {
	switch keyword(text) {
	case "true", "on":
		return policy.WatchFull, true
	case "false", "off":
		return policy.WatchOff, true
	}
	return policy.WatchOff, false
}

func parseWatchLevel(e *Entry) error {
	level, ok := onOrOff(e.Value)
	if !ok {
		level, ok = policy.ParseWatch(keyword(e.Value))
	}
	if !ok {
		return policy.Mistake(e.Origin, fmt.Sprintf("%q is not a level of the watch", e.Value),
			`write "full", "light" or "off"`)
	}
	e.Value, e.watch = level.String(), level
	return nil
}

func parseLogSwitch(e *Entry) error {
	level, ok := onOrOff(e.Value)
	if !ok {
		return policy.Mistake(e.Origin, fmt.Sprintf("%q is neither true nor false", e.Value), "write log = false")
	}
	e.Value, e.on = level.String(), level != policy.WatchOff
	return nil
}

func parseTrueOrFalse(e *Entry) error {
	word := keyword(e.Value)
	if word != "true" && word != "false" {
		return policy.Mistake(e.Origin, fmt.Sprintf("%q is neither true nor false", e.Value),
			"write "+lastPart(e.Origin.Key)+" = true")
	}
	e.Value, e.on = word, word == "true"
	return nil
}

func checkSessionName(e *Entry) error {
	const longest = 128
	name := e.Value
	isUnprintable := func(r rune) bool { return !strconv.IsPrint(r) }
	isPrintable := utf8.ValidString(name) && !strings.ContainsFunc(name, isUnprintable)
	if name != "" && len(name) <= longest && name == strings.TrimSpace(name) && isPrintable {
		return nil
	}
	return policy.Mistake(e.Origin, fmt.Sprintf("%q cannot name a session", name[:min(len(name), longest)]),
		fmt.Sprintf("use printable text of at most %d bytes, with no space at either end", longest))
}
