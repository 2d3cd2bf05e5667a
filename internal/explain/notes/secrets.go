package notes

import (
	"fmt"
	"slices"

	"cordon/internal/base/event"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// aboutMaskedRead is for a command that has failed after it read masked copies.
func (n note) aboutMaskedRead() string {
	files := n.group.list(func(d event.Denial) string { return n.target(d) + " (" + d.Detail + ")" })
	text := fmt.Sprintf("%s failed after reading placeholders in %s; if it needs the real values, ", n.programs, files)
	if n.view.Agent != "" {
		return text + n.remedyForOneKind()
	}
	text += "the user can " + n.remedy()
	masking := n.view.Decide(n.first.Target).Masking
	if n.first.Grant.Key == policy.GrantRead && masking != nil && masking.Format == mask.Dotenv {
		text += ", or one key with --env NAME"
	}
	return text
}

// remedyForOneKind is remedy for a group whose grants may have different keys, which one line of a policy cannot hold.
func (n note) remedyForOneKind() string {
	if slices.ContainsFunc(n.group, func(d event.Denial) bool { return d.Grant.Key != n.first.Grant.Key }) {
		n.group = slices.Clone(n.group)
		for i, d := range n.group {
			n.group[i].Grant = policy.Grant{Key: policy.GrantRead, Value: d.Target}
		}
	}
	return n.remedy()
}

// aboutPlaceholders is for the host's files into which a command has copied lines of a masked copy.
func (n note) aboutPlaceholders() string {
	sources := n.group.list(func(d event.Denial) string { return Path(d.Detail, n.view) })
	return fmt.Sprintf("%s got placeholders from %s, not the real values, so it is no backup and must not replace "+
		"the original; remove it, or make the copy outside cordon", n.targets, sources)
}
