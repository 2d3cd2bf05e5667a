package loader

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// An approval is one [[approval]], as it is written.
type approval struct {
	policy.CommandRule
	grant *document
}

var (
	approvalKeys = []string{"command", "grant"}
	grantTables  = []string{"fs", "env", "net", "limits", keyCredential}
)

func (d *document) defineApprovals(value tomlValue, lines []keyLines) error {
	tables, err := listOfTables(value, policy.Origin{Kind: policy.FromFile, Source: d.source, Line: lines[0][""], Key: keyApproval})
	for i := 0; i < len(tables) && err == nil; i++ {
		err = d.defineApproval(tables[i], lines[min(i, len(lines)-1)])
	}
	return err
}

func (d *document) defineApproval(table map[string]tomlValue, lines keyLines) error {
	at := func(key string) policy.Origin { return lines.origin(d.source, keyApproval, key) }
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(approvalKeys, key) {
			return unknownAmong(at(key), key, approvalKeys)
		}
	}
	pattern, isText := table["command"].(string)
	switch {
	case table["command"] == nil:
		return policy.Mistake(at(""), `this approval lacks "command"`, `write command = "git push *"`)
	case !isText:
		return wrongType(at("command"), table["command"], "one string", `command = "git push *"`)
	}
	grant, isTable := table["grant"].(map[string]tomlValue)
	if !isTable && table["grant"] != nil {
		return wrongType(at("grant"), table["grant"], "a table", `grant = { net = { allow = ["git.example.com:22"] } }`)
	}
	a := approval{policy.CommandRule{Pattern: pattern, Origin: at("")}, newDocument(d.source)}
	err := checkCommandPattern(pattern, at("command"))
	for _, key := range slices.Sorted(maps.Keys(grant)) {
		switch where := at("grant." + key); {
		case err != nil:
		case !slices.Contains(grantTables, key):
			err = unknownAmong(where, key, grantTables)
		case key == keyCredential:
			err = a.grant.defineCredentials(grant[key], []keyLines{{"": where.Line}})
		default:
			err = a.grant.defineAll([]string{key}, grant[key], where.Line)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a.grant.entries)) {
		for _, e := range a.grant.entries[key] { // for cordon trust to show
			d.entries[keyApproval] = append(d.entries[keyApproval], entry{pattern + ": " + key + " = " + e.value, at("grant")})
		}
	}
	d.approvals = append(d.approvals, a)
	return err
}

// defineAll is define for a table and all that it holds.
func (d *document) defineAll(key []string, value tomlValue, line int) error {
	err := d.define(key, value, mark{line: line})
	table, _ := value.(map[string]tomlValue)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err == nil {
			err = d.defineAll(append(slices.Clone(key), name), table[name], line)
		}
	}
	return err
}

// withGrants puts those for an approved command beneath the flags, which are the last layer. Its session is ephemeral.
func (r *resolver) withGrants(layers []*layer, approved []string) []*layer {
	var grants []*layer
	for _, l := range layers {
		for _, a := range l.approvals {
			switch {
			case len(a.grant.entries) == 0:
			case l.narrowsOnly:
				l.ignored = append(l.ignored, keyApproval+".grant")
			case approved != nil && policy.MatchesCommand(a.Pattern, approved):
				grants = append(grants, &layer{document: a.grant, rank: rankLayers + len(layers) + len(grants) - 1, dir: l.dir})
			}
		}
	}
	if approved == nil {
		return layers
	}
	flags := layers[len(layers)-1]
	flags.rank += len(grants)
	delete(flags.entries, keySession)
	r.spec.Granted = &policy.Granted{Flags: r.settingsOf(flags)}
	for _, l := range layers {
		if l.isByFlag {
			r.spec.Granted.Flags = append(r.spec.Granted.Flags, "policy = "+l.source)
		}
	}
	flags.entries[keyEphemeral] = []entry{{"true", policy.Origin{Source: "an approval"}}}
	layers = slices.Insert(layers, len(layers)-1, grants...)

	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q %q\n", r.spec.StateDir, r.spec.Agent) // a hash takes all
	for _, l := range layers {
		_, _ = fmt.Fprintf(sum, "%q %t %t %q\n", l.dir, l.narrowsOnly, l.allowsCommands != nil, r.settingsOf(l))
		for _, a := range l.approvals {
			_, _ = fmt.Fprintf(sum, "%q\n", a.Pattern)
		}
	}
	r.spec.Granted.Policy = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	for _, l := range grants {
		r.spec.Granted.Settings = append(r.spec.Granted.Settings, r.settingsOf(l)...)
	}
	return layers
}

func (r *resolver) settingsOf(l *layer) (settings []string) {
	for _, key := range slices.Sorted(maps.Keys(l.entries)) {
		for _, e := range l.entries[key] {
			if path, err := r.expand(e.value, l.syntax); err == nil && strings.HasPrefix(key, "fs.") {
				e.value = strings.ReplaceAll(hostfs.Absolute(l.dir, path), wildcard, "*")
			}
			settings = append(settings, key+" = "+e.value)
		}
	}
	return settings
}
