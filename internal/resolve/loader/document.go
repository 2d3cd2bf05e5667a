package loader

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/config"
)

// A document is one policy file, or the flags, as written.
type document struct {
	source  string
	builtin bool
	// entries holds every key's values; one that is not a list has one.
	entries map[string][]entry
	timeout time.Duration
	limits  map[policy.Resource]policy.Limit
	// credentials are as written. Each has an entry that describes it.
	credentials []policy.Credential
	approvals   []approval
	// allowsCommands is where commands.allow stands, if it does: even an empty list counts.
	allowsCommands *policy.Origin
}

// An entry is one string of a policy. Those of env.set read NAME=VALUE.
type entry struct {
	value  string
	origin policy.Origin
}

// tomlValue is whatever the TOML library decoded.
type tomlValue = any

func newDocument(source string) *document {
	return &document{source: source, entries: map[string][]entry{}, limits: map[policy.Resource]policy.Limit{}}
}

func parse(source, text string) (*document, error) {
	text, err := plainText(source, text)
	if err != nil {
		return nil, err
	}
	marks, err := scan(source, text)
	if err != nil {
		return nil, err
	}
	var top map[string]tomlValue
	meta, err := toml.Decode(text, &top)
	if err != nil {
		return nil, syntaxError(source, text, err)
	}

	doc := newDocument(source)
	lists := map[string][]keyLines{}
	for i, key := range meta.Keys() {
		var at mark
		if i < len(marks) {
			at = marks[i]
		}
		if list := key[0]; list == keyCredential || list == keyApproval {
			if len(key) == 1 || lists[list] == nil {
				lists[list] = append(lists[list], keyLines{"": at.line})
			}
			lists[list][len(lists[list])-1][strings.Join(key[1:], ".")] = at.line
		} else if err := doc.define(key, lookUp(top, key), at); err != nil {
			return nil, err
		}
	}
	if lists[keyCredential] != nil {
		err = doc.defineCredentials(top[keyCredential], lists[keyCredential])
	}
	if lists[keyApproval] != nil && err == nil {
		err = doc.defineApprovals(top[keyApproval], lists[keyApproval])
	}
	return doc, err
}

// plainText undoes what editors add, and refuses what is not UTF-8 text.
func plainText(source, text string) (string, error) {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") || strings.Contains(text[:min(len(text), 4)], "\x00") {
		return "", policy.Mistake(policy.Origin{Kind: policy.FromFile, Source: source, Line: 1}, "the file is UTF-16, not UTF-8", "save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff")), nil
}

func syntaxError(source, text string, err error) error {
	parseErr, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return policy.Mistake(policy.Origin{Kind: policy.FromFile, Source: source}, err.Error(), "")
	}
	origin := policy.Origin{Kind: policy.FromFile, Source: source, Line: parseErr.Position.Line}
	var line string
	if lines := strings.Split(text, "\n"); origin.Line >= 1 && origin.Line <= len(lines) {
		line = lines[origin.Line-1]
	}
	hint := `a policy is TOML, with strings in quotes: read = ["~/data"], timeout = "30s"`
	switch {
	case strings.Contains(parseErr.Message, "UTF-8"):
		hint = "save the file as UTF-8"
	case strings.Contains(parseErr.Message, "already"):
		hint = "write each key and each [table] once, with all its values in one list"
	case strings.ContainsAny(line, typographicQuotes):
		return policy.Mistake(origin, "a typographic quote does not end a string", straightQuotes)
	case strings.Contains(line, "\u00a0"):
		return policy.Mistake(origin, "a no-break space stands where a space belongs", "type the line's spaces again")
	}
	return policy.Mistake(origin, parseErr.Message, hint)
}

func lookUp(value tomlValue, key []string) tomlValue {
	for _, part := range key {
		table, _ := value.(map[string]tomlValue)
		value = table[part]
	}
	return value
}

// define checks one key of the file and stores its value.
func (d *document) define(key toml.Key, value tomlValue, at mark) error {
	name := key.String()
	origin := policy.Origin{Kind: policy.FromFile, Source: d.source, Line: at.line, Key: name}
	_, isTable := value.(map[string]tomlValue)
	switch {
	case name == keySet || slices.Contains(tables, name):
		if isTable {
			return nil
		}
		if name == keySet {
			return wrongType(origin, value, "a table", `set = { CI = "1" }`)
		}
		return wrongType(origin, value, "a table", "["+name+"] on a line of its own")
	case len(key) == 3 && key[:2].String() == keySet:
		text, ok := scalar(value)
		if !ok {
			return wrongType(origin, value, "a string", key[2]+` = "1"`)
		}
		origin.Key = keySet
		return d.setVariable(key[2], text, origin)
	case !slices.Contains(userKeys, name):
		return unknownKey(origin, key, isTable || len(key) > 1)
	case strings.HasPrefix(name, policy.LimitsTable):
		if number, ok := value.(float64); ok {
			value = strconv.FormatFloat(number, 'f', -1, 64)
		}
		text, ok := scalar(value)
		if !ok && name == keyTimeout {
			return wrongType(origin, value, "a duration", `timeout = "30s"`)
		}
		if !ok {
			return wrongType(origin, value, "one amount", `memory = "2GiB", pids = 512 or cpu_time = "30s"`)
		}
		return d.add(name, text, origin)
	case name == keyWatch || name == keyLog:
		text, ok := scalar(value)
		if !ok {
			return wrongType(origin, value, "one word", `watch = "light" or log = false`)
		}
		return d.add(name, text, origin)
	case slices.Contains(sessionKeys, name):
		text, ok := scalar(value)
		if !ok {
			return wrongType(origin, value, "one word", `name = "review" or ephemeral = true`)
		}
		return d.add(name, text, origin)
	case name == keyTier:
		text, ok := value.(string)
		if !ok {
			return wrongType(origin, value, "one word", `tier = "full"`)
		}
		return d.add(name, text, origin)
	case name == keyExtends:
		text, ok := value.(string)
		if !ok {
			return wrongType(origin, value, "one string", `extends = "default"`)
		}
		return d.add(name, text, origin)
	default:
		if name == keyAllowCommands {
			d.allowsCommands = &origin
		}
		return d.addList(key, value, origin, at)
	}
}

func (d *document) addList(key toml.Key, value tomlValue, origin policy.Origin, at mark) error {
	items, isList := value.([]tomlValue)
	if !isList {
		items = []tomlValue{value}
	}
	for i, item := range items {
		text, ok := item.(string)
		if origin.Key == keyHostPorts || origin.Key == keyPublish {
			if text, ok = scalar(item); !ok {
				return wrongType(origin, item, "a list of ports", key[len(key)-1]+" = [5432]")
			}
		}
		if !ok {
			return wrongType(origin, item, "a list of strings", key[len(key)-1]+` = ["one", "two"]`)
		}
		if i < len(at.strings) {
			origin.Line = at.strings[i]
		}
		if text != strings.TrimSpace(text) {
			// Taken as written, such an entry would silently hide nothing.
			return policy.Mistake(origin, fmt.Sprintf("%q begins or ends with a space", text), fmt.Sprintf("write %q", strings.TrimSpace(text)))
		}
		if err := d.add(origin.Key, text, origin); err != nil {
			return err
		}
	}
	return nil
}

// add stores one value of a file or a flag.
func (d *document) add(key, text string, origin policy.Origin) (err error) {
	switch resource, isLimit := policy.ResourceOf(key); {
	case strings.Contains(text, "\x00"):
		return policy.Mistake(origin, "the value holds a NUL character", "remove it")
	case key == keyTimeout:
		if d.timeout, err = config.ParseDuration(text); err != nil {
			return policy.Mistake(origin, err.Error(), config.DurationHint)
		}
	case isLimit:
		if d.limits[resource], err = parseLimit(resource, text, origin); err != nil {
			return err
		}
	case key == keyWatch || key == keyLog:
		if text, err = recordSetting(key, text, origin); err != nil {
			return err
		}
	case slices.Contains(sessionKeys, key):
		if text, err = sessionSetting(key, text, origin); err != nil {
			return err
		}
	case key == keyTier:
		if text, err = tierSetting(text, origin); err != nil {
			return err
		}
	case text == "":
		return policy.Mistake(origin, "the value is empty", "remove it, or fill it in")
	case key == keyAllowCommands || key == keyDenyCommands:
		if err := checkCommandPattern(text, origin); err != nil {
			return err
		}
	case strings.HasPrefix(key, "net."):
		if err := checkNetworkEntry(key, entry{text, origin}); err != nil {
			return err
		}
	case key == keyPass && !shell.IsVariableName(strings.ReplaceAll(text, "*", "X")):
		name, _, _ := strings.Cut(text, "=")
		return policy.Mistake(origin, fmt.Sprintf("%q is not the name of a variable", name+text[len(name):min(len(name)+1, len(text))]),
			"write a name such as DATABASE_URL or a pattern such as MYAPP_*; values go in env.set")
	}
	d.entries[key] = append(d.entries[key], entry{text, origin})
	return nil
}

func (d *document) setVariable(name, value string, origin policy.Origin) error {
	if !shell.IsVariableName(name) {
		return policy.Mistake(origin, fmt.Sprintf("%q is not the name of a variable", name), "use letters, digits and _")
	}
	return d.add(keySet, name+"="+value, origin)
}

// scalar spells a value that has only one spelling as text.
func scalar(value tomlValue) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case int64:
		return strconv.FormatInt(v, 10), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

func wrongType(origin policy.Origin, value tomlValue, wanted, example string) error {
	found := "a table"
	switch value.(type) {
	case string:
		found = "a string"
	case int64, float64:
		found = "a number"
	case bool:
		found = "true or false"
	case time.Time:
		found = "a date or a time"
	case []tomlValue, []map[string]tomlValue:
		found = "a list"
	}
	return policy.Mistake(origin, fmt.Sprintf("%s takes %s, but here is %s", origin.Key, wanted, found), "write "+example)
}
