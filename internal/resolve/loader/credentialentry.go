package loader

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/config"
)

var (
	credentialKeys = []string{"env", "from", "hosts", "methods", "paths", "ttl"}
	sourceKeys     = []string{"env", "file", "command"}
)

const sourceHint = `write from = { env = "API_TOKEN" }, { file = "~/token" } or { command = ["gh", "auth", "token"] }`

// keyLines has the line of each key of one [[table]], and under "" that of its heading.
type keyLines map[string]int

func (l keyLines) origin(source, list, key string) policy.Origin {
	return policy.Origin{Kind: policy.FromFile, Source: source, Line: cmp.Or(l[key], l[""]), Key: strings.TrimSuffix(list+"."+key, ".")}
}

func listOfTables(value tomlValue, origin policy.Origin) ([]map[string]tomlValue, error) {
	tables, ok := value.([]map[string]tomlValue)
	if inline, isList := value.([]tomlValue); isList {
		ok = true
		for _, item := range inline {
			table, isTable := item.(map[string]tomlValue)
			tables, ok = append(tables, table), ok && isTable
		}
	}
	if !ok {
		return nil, wrongType(origin, value, "a list of tables", "[["+origin.Key+"]], in two pairs of brackets")
	}
	return tables, nil
}

// defineCredentials checks the entries as they are written.
func (d *document) defineCredentials(value tomlValue, lines []keyLines) error {
	tables, err := listOfTables(value, lines[0].origin(d.source, keyCredential, ""))
	if err != nil {
		return err
	}
	for i, table := range tables {
		c, err := credentialTable{table, d.source, lines[min(i, len(lines)-1)]}.read()
		if err != nil {
			return err
		}
		d.credentials = append(d.credentials, c)
		d.entries[keyCredential] = append(d.entries[keyCredential], entry{c.String(), c.Origin})
	}
	return nil
}

type credentialTable struct {
	values map[string]tomlValue
	source string
	lines  keyLines
}

func (t credentialTable) at(key string) policy.Origin {
	return t.lines.origin(t.source, keyCredential, key)
}

func (t credentialTable) read() (c policy.Credential, err error) {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if !slices.Contains(credentialKeys, key) {
			return c, unknownAmong(t.at(key), key, credentialKeys)
		}
	}
	for _, key := range credentialKeys[:3] {
		if t.values[key] == nil {
			return c, policy.Mistake(t.at(""), fmt.Sprintf("this credential lacks %q", key), "each needs env, from and hosts")
		}
	}
	c.Origin = t.at("")
	if c.Env, err = variableName(t.values["env"], t.at("env")); err != nil {
		return c, err
	}
	for _, part := range []func(*policy.Credential) error{t.readSource, t.readHosts, t.readLimits, t.readTTL} {
		if err := part(&c); err != nil {
			return c, err
		}
	}
	return c, nil
}

func unknownAmong(origin policy.Origin, key string, known []string) error {
	advice := "the keys are " + strings.Join(known, ", ")
	if near := hint.Nearest(key, known); near != "" {
		advice = hint.DidYouMean(near)
	}
	return policy.Mistake(origin, fmt.Sprintf("unknown key %q", origin.Key), advice)
}

func variableName(value tomlValue, origin policy.Origin) (string, error) {
	name, _ := value.(string)
	if !shell.IsVariableName(name) { // it may be the secret itself, so it is not quoted
		return "", policy.Mistake(origin, origin.Key+" takes the name of a variable", `write it with no $, as in "API_TOKEN"`)
	}
	return name, nil
}

// words reads a list that must hold something, since an absent one may mean "any".
func words(value tomlValue, origin policy.Origin, example string) (list []string, err error) {
	items, isList := value.([]tomlValue)
	if !isList {
		items = []tomlValue{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, wrongType(origin, item, "a list of strings", example)
		}
		if strings.Contains(text, "\x00") {
			return nil, policy.Mistake(origin, "the value holds a NUL character", "remove it")
		}
		list = append(list, text)
	}
	if len(list) == 0 || list[0] == "" {
		return nil, policy.Mistake(origin, origin.Key+" is empty", "write "+example)
	}
	return list, nil
}

func (t credentialTable) readSource(c *policy.Credential) (err error) {
	from, _ := t.values["from"].(map[string]tomlValue)
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if key == "ttl" {
			return policy.Mistake(t.at("from.ttl"), "ttl belongs beside from, not in it", `write ttl = "10 min" on a line of its own`)
		}
		if !slices.Contains(sourceKeys, key) {
			return unknownAmong(t.at("from."+key), key, sourceKeys)
		}
	}
	file, _ := from["file"].(string)
	_, isOneString := from["command"].(string)
	switch {
	case len(from) != 1:
		return policy.Mistake(t.at("from"), "credential.from takes exactly one source", sourceHint)
	case from["env"] != nil:
		c.From.Variable, err = variableName(from["env"], t.at("from.env"))
	case from["file"] != nil && (file == "" || strings.Contains(file, "\x00")):
		return policy.Mistake(t.at("from.file"), "credential.from.file takes one path", sourceHint)
	case from["file"] != nil:
		c.From.File = file
	case isOneString:
		return policy.Mistake(t.at("from.command"), "credential.from.command takes a list of words, as no shell reads it", sourceHint)
	default:
		c.From.Command.Argv, err = words(from["command"], t.at("from.command"), `command = ["gh", "auth", "token"]`)
	}
	return err
}

func (t credentialTable) readHosts(c *policy.Credential) error {
	hosts, err := words(t.values["hosts"], t.at("hosts"), `hosts = ["api.example.com"]`)
	for _, text := range hosts {
		rule, err := policy.ParseHostRule(text, t.at("hosts"))
		if err != nil {
			return err
		}
		if rule.IsAny() || rule.IsRange() {
			return policy.Mistake(rule.Origin, fmt.Sprintf("%q would hand the credential to hosts that you have not named", text), "name the hosts that it is for")
		}
		c.Hosts = append(c.Hosts, rule)
	}
	return err
}

func (t credentialTable) readLimits(c *policy.Credential) (err error) {
	if value := t.values["methods"]; value != nil {
		if c.Methods, err = words(value, t.at("methods"), `methods = ["GET"], or leave the key out for any`); err != nil {
			return err
		}
	}
	for i, method := range c.Methods {
		if c.Methods[i] = strings.ToUpper(method); method == "" || strings.Trim(c.Methods[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" || strings.ContainsAny(method, ", ") {
			return policy.Mistake(t.at("methods"), fmt.Sprintf("%q is not a method", method), `write methods = ["GET", "HEAD"], or leave the key out for any`)
		}
	}
	if value := t.values["paths"]; value != nil {
		c.Paths, err = words(value, t.at("paths"), `paths = ["/v1/projects/acme/*"], or leave the key out for any`)
	}
	for i, pattern := range c.Paths {
		var ok bool
		if c.Paths[i], ok = policy.NormalPath(pattern); !ok || strings.ContainsAny(pattern, "?#") {
			return policy.Mistake(t.at("paths"), fmt.Sprintf("%q is not a URL's path", pattern), `begin with a slash and leave out the query, as in "/v1/projects/acme/*"`)
		}
	}
	return err
}

func (t credentialTable) readTTL(c *policy.Credential) (err error) {
	value := t.values["ttl"]
	if value == nil {
		return nil
	}
	text, ok := scalar(value)
	if !ok {
		return wrongType(t.at("ttl"), value, "a duration", `ttl = "10 min"`)
	}
	if c.TTL, err = config.ParseDuration(text); err != nil {
		return policy.Mistake(t.at("ttl"), err.Error(), `write a number and a unit, such as "30s" or "10 min"`)
	}
	return nil
}
