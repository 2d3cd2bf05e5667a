package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// An Approval is one [[approval]]: a pattern for commands that wait for a person's signature.
type Approval struct {
	policy.CommandRule
	// grant holds the settings that such a command gets once it is approved.
	grant *Document
}

var (
	approvalKeys = []string{"command", "grant"}
	// grantTables are the parts of a policy that an approval may grant.
	grantTables = []string{"fs", "env", "net", "limits", keyCredential}
)

// defineApprovals checks and stores the [[approval]] tables.
func (d *Document) defineApprovals(value tomlValue, lines []keyLines) error {
	tables, err := listedTables(d.Source, keyApproval, value, lines)
	if err != nil {
		return err
	}
	for _, table := range tables {
		a, err := readApproval(table)
		if err != nil {
			return err
		}
		d.Approvals = append(d.Approvals, *a)
		for _, name := range sortedKeys(a.grant.entries) {
			for _, e := range a.grant.entries[name] {
				d.describe(keyApproval, a.Pattern+": "+name+" = "+e.Value, table.origin("grant"))
			}
		}
	}
	return nil
}

func readApproval(t listedTable) (*Approval, error) {
	if err := t.checkKeys(approvalKeys); err != nil {
		return nil, err
	}
	if t.values["command"] == nil {
		return nil, policy.Mistake(t.origin(""), `this approval lacks "command"`, `write command = "git push *"`)
	}
	pattern, isString := t.values["command"].(string)
	if !isString {
		return nil, wrongType(t.origin("command"), t.values["command"], "one string", `command = "git push *"`)
	}
	grant, isTable := t.values["grant"].(tomlTable)
	if !isTable && t.values["grant"] != nil {
		const example = `grant = { net = { allow = ["git.example.com:22"] } }`
		return nil, wrongType(t.origin("grant"), t.values["grant"], "a table", example)
	}
	if err := checkCommandPattern(pattern, t.origin("command")); err != nil {
		return nil, err
	}
	a := &Approval{policy.CommandRule{Pattern: pattern, Origin: t.origin("")}, NewDocument(t.source)}
	for _, name := range sortedKeys(grant) {
		if err := a.defineGrant(name, grant[name], t.origin("grant."+name)); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// defineGrant stores one table of the approval's grant, such as grant.net.
func (a *Approval) defineGrant(table string, value tomlValue, origin policy.Origin) error {
	switch {
	case !slices.Contains(grantTables, table):
		return unknownSubkey(origin, table, grantTables)
	case table == keyCredential:
		return a.grant.defineCredentials(value, []keyLines{{"": origin.Line}})
	}
	return a.grant.defineTree(toml.Key{table}, value, origin.Line)
}

// defineTree is [Document.define] for a table and all that it holds. Everything counts as written on one line.
func (d *Document) defineTree(path toml.Key, value tomlValue, line int) error {
	if err := d.define(path, value, position{line: line}); err != nil {
		return err
	}
	table, _ := value.(tomlTable)
	for _, name := range sortedKeys(table) {
		if err := d.defineTree(append(slices.Clone(path), name), table[name], line); err != nil {
			return err
		}
	}
	return nil
}

// WithApproval returns the layers for a command that has been approved, and a description of what it gets.
// The grants of the matching approvals go just beneath the flags, which must be the last layer. The session becomes
// ephemeral, so that the command runs nothing that other commands have left in theirs. agent may be empty.
func (h *Host) WithApproval(layers []*Layer, argv []string, agent string) ([]*Layer, *policy.Granted) {
	flags := layers[len(layers)-1]
	delete(flags.entries, KeySession)
	delete(flags.entries, keyAsk) // An approved command takes no grants, so there is nothing to ask.
	granted := &policy.Granted{Flags: h.settingsOf(flags)}
	flags.entries[keyEphemeral] = []Entry{{Value: "true", on: true, Origin: policy.Origin{Source: "an approval"}}}

	var grants []*Layer
	for _, l := range layers {
		if l.isFromPolicyFlag {
			granted.Flags = append(granted.Flags, "policy = "+l.Source)
		}
		if l.NarrowsOnly {
			continue
		}
		for _, a := range l.Approvals {
			if len(a.grant.entries) > 0 && policy.MatchesCommand(a.Pattern, argv) {
				grant := &Layer{Document: a.grant, Dir: l.Dir}
				grants = append(grants, grant)
				granted.Settings = append(granted.Settings, h.settingsOf(grant)...)
			}
		}
	}
	layers = slices.Insert(layers, len(layers)-1, grants...)
	granted.Policy = h.digestLayers(layers, agent)
	return layers, granted
}

// digestLayers returns a hash of all that the layers say. A signature covers it, and so is void under any other policy.
func (h *Host) digestLayers(layers []*Layer, agent string) string {
	text := fmt.Appendf(nil, "%q %q\n", h.Resolve(h.StateDir).Path, agent)
	for _, l := range layers {
		text = fmt.Appendf(text, "%q %t %t %q\n", l.Dir, l.NarrowsOnly, l.AllowsCommands != nil, h.settingsOf(l))
		for _, a := range l.Approvals {
			text = fmt.Appendf(text, "%q\n", a.Pattern)
		}
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// settingsOf returns a line "key = value" for each value that is written in a layer, with its paths made absolute.
func (h *Host) settingsOf(l *Layer) []string {
	var settings []string
	for _, name := range sortedKeys(l.entries) {
		for _, e := range l.entries[name] {
			value := e.Value
			if keyNamed(name).value.isPath {
				if path, err := h.Expand(value, l.Syntax); err == nil {
					value = strings.ReplaceAll(hostfs.Absolute(l.Dir, path), Wildcard, "*")
				}
			}
			settings = append(settings, name+" = "+value)
		}
	}
	return settings
}
