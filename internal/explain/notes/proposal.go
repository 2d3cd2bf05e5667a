package notes

import (
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// A Proposal is the smallest policy that would have allowed what a run was refused.
type Proposal struct {
	// Grants are what it allows.
	Grants []policy.Grant

	view *policy.View
	// withheld holds the grants that are only printed as comments, each with the reason.
	withheld map[policy.Grant]string
	// risky holds the grants that are printed with a warning.
	risky map[policy.Grant]bool
	// ungrantable holds the notes for the denials that no narrow rule allows.
	ungrantable []string
}

// Propose works out the proposal for a run's denials.
func Propose(denials []event.Denial, view *policy.View) Proposal {
	p := Proposal{view: view, withheld: map[policy.Grant]string{}, risky: map[policy.Grant]bool{}}
	w := newWriter(view)
	var wanted []policy.Grant
	var ungrantable []event.Denial
	for _, d := range denials {
		switch rule := view.Decide(d.Grant.Value); {
		case d.Grant.Key == "":
			ungrantable = append(ungrantable, d)
		case d.Reason == event.ReasonSecret, d.Reason == event.ReasonMasked, rule.Masking != nil,
			rule.Found && rule.Secret:
			p.withheld[d.Grant] = "a secret: only you can decide"
		case isUnsearched(rule):
			p.withheld[d.Grant] = "instead, make the folder readable, so that its secrets can be found"
		case rule.Path == d.Grant.Value && isUsersRestriction(rule):
			// Within one policy file, the stricter of two rules for a path wins.
			p.withheld[d.Grant] = "instead, remove the rule against it (" + rule.Origin.String() + ")"
		default:
			wanted = append(wanted, d.Grant)
		}
		if d.Kind == event.KindWrite && w.hostMayExecute(d.Target) {
			p.risky[d.Grant] = true
		}
	}
	for _, grant := range w.cover(wanted) {
		if _, isExact := config.TOMLFor(grant, view); isExact {
			p.Grants = append(p.Grants, grant)
		} else {
			p.withheld[grant] = "a policy cannot spell this name exactly"
		}
	}
	p.hideWithheld(w)
	for _, g := range groupBy(ungrantable, topicOf) {
		p.ungrantable = append(p.ungrantable, w.note(g))
	}
	return p
}

// isUsersRestriction reports whether a rule is a line in a policy file of the user's that hides or protects a path.
func isUsersRestriction(rule policy.Rule) bool {
	isInUsersFile := rule.Origin.IsFile() && rule.Origin.Line > 0
	return isInUsersFile && rule.Origin.Key != string(policy.GrantRead)
}

// hostMayExecute reports whether path is a setting such as ~/.bashrc, or read-only for another reason than that the
// user asked to read it: a toolchain, say, or a git hook.
func (w writer) hostMayExecute(path string) bool {
	if w.hints.IsSetting(path) {
		return true
	}
	rule := w.view.Decide(path)
	isUsersChoice := rule.Path == w.view.Workspace || rule.Origin.IsFlagFor(policy.GrantRead) || rule.Origin.IsGrant()
	return rule.Access == policy.ReadOnly && !isUsersChoice
}

// hideWithheld hides each withheld path that the grant of a directory above it would expose after all.
func (p *Proposal) hideWithheld(w writer) {
	for withheld := range p.withheld {
		read := policy.Grant{Key: policy.GrantRead, Value: withheld.Value}
		hide := policy.Grant{Key: policy.GrantHide, Value: withheld.Value}
		isExposed := slices.ContainsFunc(p.Grants, func(outer policy.Grant) bool {
			return hostfs.Within(withheld.Value, outer.Value) && w.includes(outer, read)
		})
		if isExposed && !slices.Contains(p.Grants, hide) {
			p.Grants = append(p.Grants, hide)
		}
	}
}

// TOML returns the proposal as the text of a policy. printable must keep any text on one line.
func (p Proposal) TOML(printable func(string) string) string {
	var out strings.Builder
	currentTable := ""
	for _, key := range proposedKeys() {
		lines := p.valueLines(key, printable)
		if len(lines) == 0 {
			continue
		}
		table, name, _ := strings.Cut(string(key), ".")
		if table != currentTable {
			currentTable = table
			out.WriteString("\n[" + table + "]\n")
		}
		out.WriteString(name + " = " + formatValue(key, lines) + "\n")
	}
	if len(p.ungrantable) > 0 {
		out.WriteString("\n")
	}
	for _, note := range p.ungrantable {
		out.WriteString("# " + printable(note) + "\n")
	}
	if out.Len() == 0 {
		return "# Nothing was refused.\n"
	}
	return strings.TrimPrefix(out.String(), "\n")
}

// proposedKeys returns the keys that a proposal may have, in the order of printing.
func proposedKeys() []policy.GrantKey {
	keys := []policy.GrantKey{
		policy.GrantRead, policy.GrantWrite, policy.GrantHide, policy.GrantSocket, policy.GrantDevice,
		policy.GrantEnv, policy.GrantNet, policy.GrantHostPort, policy.GrantTimeout,
	}
	for _, resource := range policy.Resources {
		keys = append(keys, policy.GrantKey(resource.Key()))
	}
	return keys
}

// valueLines returns the values of one key as lines of a TOML array, with the withheld ones last, as comments.
func (p Proposal) valueLines(key policy.GrantKey, printable func(string) string) []string {
	var granted, withheld []string
	for _, grant := range p.Grants {
		if grant.Key != key {
			continue
		}
		value, _ := config.TOMLFor(grant, p.view)
		line := value + ","
		if p.risky[grant] {
			line += " # the host may execute what is written here"
		}
		granted = append(granted, line)
	}
	for grant, reason := range p.withheld {
		if grant.Key == key {
			value, _ := config.TOMLFor(grant, p.view)
			withheld = append(withheld, "# "+value+", # "+printable(reason))
		}
	}
	slices.Sort(granted)
	slices.Sort(withheld)
	return append(granted, withheld...)
}

// formatValue puts a single value without a comment on the key's own line.
func formatValue(key policy.GrantKey, lines []string) string {
	first, hasNoComment := strings.CutSuffix(lines[0], ",")
	switch {
	case key.TakesOne():
		return first
	case len(lines) == 1 && hasNoComment:
		return "[" + first + "]"
	default:
		return "[\n  " + strings.Join(lines, "\n  ") + "\n]"
	}
}
