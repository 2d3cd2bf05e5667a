package notes

import (
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/config"
)

// A Proposal is the smallest policy that would have allowed what a run was refused.
type Proposal struct {
	spec *policy.View
	// Grants are what it allows.
	Grants []policy.Grant
	// withheld are left to the user, each with the reason.
	withheld map[policy.Grant]string
	remarks  map[policy.Grant]string
	// beyond describes the denials that no narrow rule allows.
	beyond []string
}

// Propose works out the proposal for a run's denials.
func Propose(denials []event.Denial, spec *policy.View) Proposal {
	p := Proposal{spec: spec, withheld: map[policy.Grant]string{}, remarks: map[policy.Grant]string{}}
	w := wording{spec, recorder.LoadHints(spec)}
	var grants []policy.Grant
	var beyond []event.Denial
	for _, d := range denials {
		switch rule := spec.Decide(d.Grant.Value); {
		case d.Grant.Key == "":
			beyond = append(beyond, d)
		case d.Reason == event.ReasonSecret:
			p.withheld[d.Grant] = "a secret: only you can decide"
		case rule.Path == d.Grant.Value && rule.Origin.Line > 0 && !rule.Origin.IsBuiltin() && rule.Origin.Key != string(policy.GrantRead):
			// In one file the stricter rule would still win.
			p.withheld[d.Grant] = "instead, remove the rule against it (" + rule.Origin.String() + ")"
		default:
			grants = append(grants, d.Grant)
		}
		if rule := spec.Decide(d.Target); d.Kind == event.KindWrite &&
			(w.hints.IsSetting(d.Target) || rule.Access == policy.ReadOnly && rule.Path != spec.Workspace && rule.Origin.Source != "--read") {
			p.remarks[d.Grant] = "the host may execute what is written here"
		}
	}
	for _, g := range cover(grants, spec, w.hints) {
		if _, exact := config.TOMLFor(g, spec); exact {
			p.Grants = append(p.Grants, g)
		} else {
			p.withheld[g] = "a policy cannot spell this name exactly"
		}
	}
	// A folder that stands in for many files must not bring a secret along.
	for secret := range p.withheld {
		hide := policy.Grant{Key: policy.GrantHide, Value: secret.Value}
		if !slices.Contains(p.Grants, hide) && slices.ContainsFunc(p.Grants, func(g policy.Grant) bool {
			return hostfs.Within(secret.Value, g.Value) && reaches(g, asRead(secret), spec)
		}) {
			p.Grants = append(p.Grants, hide)
		}
	}
	for _, g := range merge(beyond, sameStory) {
		p.beyond = append(p.beyond, w.note(g))
	}
	return p
}

func asRead(g policy.Grant) policy.Grant { return policy.Grant{Key: policy.GrantRead, Value: g.Value} }

var proposedKeys = []policy.GrantKey{
	policy.GrantRead, policy.GrantWrite, policy.GrantHide, policy.GrantSocket, policy.GrantDevice, policy.GrantEnv,
	policy.GrantNet, policy.GrantHostPort, policy.GrantTimeout,
}

// TOML returns the proposal as a policy. printable must keep text on one line.
func (p Proposal) TOML(printable func(string) string) string {
	var out strings.Builder
	table := ""
	keys := slices.Clone(proposedKeys)
	for _, resource := range policy.Resources {
		keys = append(keys, policy.GrantKey(resource.Key()))
	}
	for _, key := range keys {
		lines := p.lines(key, printable)
		if len(lines) == 0 {
			continue
		}
		inTable, name, _ := strings.Cut(string(key), ".")
		if inTable != table {
			table = inTable
			out.WriteString("\n[" + table + "]\n")
		}
		switch {
		case key.TakesOne():
			out.WriteString(name + " = " + strings.TrimSuffix(lines[0], ",") + "\n")
		case len(lines) == 1 && strings.HasSuffix(lines[0], ","):
			out.WriteString(name + " = [" + strings.TrimSuffix(lines[0], ",") + "]\n")
		default:
			out.WriteString(name + " = [\n  " + strings.Join(lines, "\n  ") + "\n]\n")
		}
	}
	if len(p.beyond) > 0 {
		out.WriteString("\n")
	}
	for _, note := range p.beyond {
		out.WriteString("# " + printable(note) + "\n")
	}
	if out.Len() == 0 {
		return "# Nothing was refused.\n"
	}
	return out.String()[1:]
}

func (p Proposal) lines(key policy.GrantKey, printable func(string) string) []string {
	var lines, commented []string
	for _, g := range p.Grants {
		if text, _ := config.TOMLFor(g, p.spec); g.Key == key && p.remarks[g] != "" {
			lines = append(lines, text+", # "+p.remarks[g])
		} else if g.Key == key {
			lines = append(lines, text+",")
		}
	}
	for g, reason := range p.withheld {
		if text, _ := config.TOMLFor(g, p.spec); g.Key == key {
			commented = append(commented, "# "+text+", # "+printable(reason))
		}
	}
	slices.Sort(lines)
	slices.Sort(commented)
	return append(lines, commented...)
}
