package loader

import (
	"fmt"
	"strings"

	"cordon/internal/base/policy"
)

func checkCommandPattern(text string, origin policy.Origin) error {
	if strings.TrimSpace(text) == "" || strings.ContainsAny(text, `"'|;&<>`+typographicQuotes) {
		return policy.Mistake(origin, fmt.Sprintf("%q is not a pattern for one command", text), `write its words with no quotes or operators, and * for any: "git push *"`)
	}
	return nil
}

// setCommands applies [commands] and [[approval]]. Neither can widen anything, but for a grant.
func (r *resolver) setCommands(layers []*layer, approved []string) {
	c := &r.spec.Commands
	for _, l := range layers {
		if l.allowsCommands != nil {
			list := policy.CommandList{Origin: *l.allowsCommands}
			for _, e := range l.entries[keyAllowCommands] {
				list.Patterns = append(list.Patterns, e.value)
			}
			c.Allow = append(c.Allow, list)
		}
		for _, e := range l.entries[keyDenyCommands] {
			c.Deny = append(c.Deny, policy.CommandRule{Pattern: e.value, Origin: e.origin})
		}
		for _, a := range l.approvals {
			if approved == nil || !policy.MatchesCommand(a.Pattern, approved) {
				c.Approvals = append(c.Approvals, a.CommandRule)
			}
		}
	}
}
