package loader

import (
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// setCommands applies commands.allow and [[approval]]. Neither can widen anything, but for a grant.
func (r *resolver) setCommands(layers []*layer, approved []string) {
	c := &r.spec.Commands
	for _, l := range layers {
		if l.AllowsCommands != nil {
			list := policy.CommandList{Origin: *l.AllowsCommands}
			for _, e := range l.Entries(config.KeyAllowCommands) {
				list.Patterns = append(list.Patterns, e.Value)
			}
			c.Allow = append(c.Allow, list)
		}
		for _, a := range l.Approvals {
			if approved == nil || !policy.MatchesCommand(a.Pattern, approved) {
				c.Approvals = append(c.Approvals, a.CommandRule)
			}
		}
	}
}
