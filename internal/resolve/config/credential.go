package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

var (
	credentialKeys         = []string{"env", "from", "hosts", "methods", "paths", "ttl"}
	requiredCredentialKeys = []string{"env", "from", "hosts"}
	// sourceKeys are the keys of a credential's "from" table.
	sourceKeys = []string{"env", "file", "command"}
)

const sourceHint = `write from = { env = "API_TOKEN" }, { file = "~/token" } or { command = ["gh", "auth", "token"] }`

// defineCredentials checks and stores the [[credential]] tables.
func (d *Document) defineCredentials(value tomlValue, lines []keyLines) error {
	tables, err := listedTables(d.Source, keyCredential, value, lines)
	if err != nil {
		return err
	}
	for _, table := range tables {
		c, err := readCredential(table)
		if err != nil {
			return err
		}
		d.Credentials = append(d.Credentials, *c)
		d.describe(keyCredential, c.String(), c.Origin)
	}
	return nil
}

func readCredential(t listedTable) (*policy.Credential, error) {
	err := t.checkKeys(credentialKeys)
	if err != nil {
		return nil, err
	}
	c := &policy.Credential{Origin: t.origin("")}
	for _, name := range requiredCredentialKeys {
		if t.values[name] == nil {
			cause := fmt.Sprintf("this credential lacks %q", name)
			return nil, policy.Mistake(c.Origin, cause, "each needs env, from and hosts")
		}
	}
	if c.Env, err = readVariableName(t.values["env"], t.origin("env")); err != nil {
		return nil, err
	}
	if c.From, err = readSecretSource(t); err != nil {
		return nil, err
	}
	if c.Hosts, err = readHosts(t.values["hosts"], t.origin("hosts")); err != nil {
		return nil, err
	}
	if c.Methods, err = readMethods(t.values["methods"], t.origin("methods")); err != nil {
		return nil, err
	}
	if c.Paths, err = readURLPaths(t.values["paths"], t.origin("paths")); err != nil {
		return nil, err
	}
	if c.TTL, err = readTTL(t.values["ttl"], t.origin("ttl")); err != nil {
		return nil, err
	}
	return c, nil
}

func readVariableName(value tomlValue, origin policy.Origin) (string, error) {
	name, _ := value.(string)
	if !shell.IsVariableName(name) {
		// The user may have pasted the secret itself, so the message does not quote the value.
		return "", policy.Mistake(origin, origin.Key+" takes the name of a variable",
			`write it with no $, as in "API_TOKEN"`)
	}
	return name, nil
}

// readStrings reads a list of strings. It refuses an empty list, which could be taken for an absent key, meaning "any".
func readStrings(value tomlValue, origin policy.Origin, example string) ([]string, error) {
	var list []string
	for _, item := range asList(value) {
		text, ok := item.(string)
		if !ok {
			return nil, wrongType(origin, item, "a list of strings", example)
		}
		if err := checkNoNUL(text, origin); err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	if len(list) == 0 || list[0] == "" {
		return nil, policy.Mistake(origin, origin.Key+" is empty", "write "+example)
	}
	return list, nil
}

// readSecretSource reads the "from" table of a credential.
func readSecretSource(t listedTable) (source policy.SecretSource, err error) {
	from, _ := t.values["from"].(tomlTable)
	for _, name := range sortedKeys(from) {
		if name == "ttl" {
			return source, policy.Mistake(t.origin("from.ttl"), "ttl belongs beside from, not in it",
				`write ttl = "10 min" on a line of its own`)
		}
		if !slices.Contains(sourceKeys, name) {
			return source, unknownSubkey(t.origin("from."+name), name, sourceKeys)
		}
	}
	switch {
	case len(from) != 1:
		err = policy.Mistake(t.origin("from"), "credential.from takes exactly one source", sourceHint)
	case from["env"] != nil:
		source.Variable, err = readVariableName(from["env"], t.origin("from.env"))
	case from["file"] != nil:
		source.File, err = readSecretFile(from["file"], t.origin("from.file"))
	default:
		source.Command.Argv, err = readSecretCommand(from["command"], t.origin("from.command"))
	}
	return source, err
}

func readSecretFile(value tomlValue, origin policy.Origin) (string, error) {
	path, _ := value.(string)
	if path == "" || strings.Contains(path, "\x00") {
		return "", policy.Mistake(origin, "credential.from.file takes one path", sourceHint)
	}
	return path, nil
}

func readSecretCommand(value tomlValue, origin policy.Origin) ([]string, error) {
	if _, isOneString := value.(string); isOneString {
		return nil, policy.Mistake(origin, "credential.from.command takes a list of words, as no shell reads it",
			sourceHint)
	}
	return readStrings(value, origin, `command = ["gh", "auth", "token"]`)
}

func readHosts(value tomlValue, origin policy.Origin) ([]policy.HostRule, error) {
	list, err := readStrings(value, origin, `hosts = ["api.example.com"]`)
	if err != nil {
		return nil, err
	}
	var rules []policy.HostRule
	for _, text := range list {
		rule, err := policy.ParseHostRule(text, origin)
		if err != nil {
			return nil, err
		}
		if rule.IsAny() || rule.IsRange() {
			cause := fmt.Sprintf("%q would hand the credential to hosts that you have not named", text)
			return nil, policy.Mistake(origin, cause, "name the hosts that it is for")
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// readMethods returns HTTP methods in upper case, or nil if the key is absent.
func readMethods(value tomlValue, origin policy.Origin) ([]string, error) {
	if value == nil {
		return nil, nil
	}
	methods, err := readStrings(value, origin, `methods = ["GET"], or leave the key out for any`)
	if err != nil {
		return nil, err
	}
	for i, written := range methods {
		methods[i] = strings.ToUpper(written)
		if written == "" || strings.Trim(methods[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
			return nil, policy.Mistake(origin, fmt.Sprintf("%q is not a method", written),
				`write methods = ["GET", "HEAD"], or leave the key out for any`)
		}
	}
	return methods, nil
}

// readURLPaths returns patterns for the paths of URLs in their normal form, or nil if the key is absent.
func readURLPaths(value tomlValue, origin policy.Origin) ([]string, error) {
	if value == nil {
		return nil, nil
	}
	patterns, err := readStrings(value, origin, `paths = ["/v1/projects/acme/*"], or leave the key out for any`)
	if err != nil {
		return nil, err
	}
	for i, written := range patterns {
		normal, ok := policy.NormalPath(written)
		if !ok || strings.ContainsAny(written, "?#") {
			return nil, policy.Mistake(origin, fmt.Sprintf("%q is not a URL's path", written),
				`begin with a slash and leave out the query, as in "/v1/projects/acme/*"`)
		}
		patterns[i] = normal
	}
	return patterns, nil
}

// readTTL returns how long a secret may be used before it is fetched again, or 0 if the key is absent.
func readTTL(value tomlValue, origin policy.Origin) (time.Duration, error) {
	if value == nil {
		return 0, nil
	}
	text, ok := scalarText(value)
	if !ok {
		return 0, wrongType(origin, value, "a duration", `ttl = "10 min"`)
	}
	ttl, err := ParseDuration(text)
	if err != nil {
		return 0, policy.Mistake(origin, err.Error(), `write a number and a unit, such as "30s" or "10 min"`)
	}
	return ttl, nil
}
