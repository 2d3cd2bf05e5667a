package notes

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// remedy returns the end of a note: how to allow what was refused, or else what to do.
func (n note) remedy() string {
	var needed []policy.Grant
	for _, d := range n.group {
		needed = append(needed, d.Grant)
	}
	grants := n.cover(needed)
	// A grant cannot hide the secrets in a directory, so an agent's note names the files themselves.
	if n.view.Agent != "" && slices.ContainsFunc(grants, func(g policy.Grant) bool { return g.Key == policy.GrantHide }) {
		grants = n.withoutRedundant(needed)
	}
	if command := n.allowCommand(grants); command != "" {
		return n.whoCan() + "allow it with: " + command
	}

	// An agent cannot add flags to its commands.
	if n.view.Agent != "" {
		if line := n.policyLine(grants); line != "" {
			return "the user can allow it in a policy with " + line
		}
	}
	var flags []string
	for _, grant := range grants {
		if flag := config.FlagFor(grant, n.view); flag != "" {
			flags = append(flags, flag)
			continue
		}
		// Some keys, such as that for devices, have no flag.
		if value, isExact := config.TOMLFor(grant, n.view); isExact {
			return fmt.Sprintf("allow it in a policy with %s = [%s]", grant.Key, value)
		}
	}
	switch {
	case len(flags) > maxListed:
		return fmt.Sprintf("allow it with %s and %d more, which cordon learn lists",
			strings.Join(flags[:maxListed], " "), len(flags)-maxListed)
	case len(flags) > 0:
		return "allow it with " + strings.Join(flags, " ")
	default:
		return n.adviceWithoutGrant(n.first)
	}
}

// whoCan starts the advice to run "cordon allow", which a model must not take for something to try.
func (w writer) whoCan() string {
	if w.view.Agent != "" {
		return "the user can "
	}
	return ""
}

// allowCommand returns the "cordon allow" for the first few grants, or "" if stored grants would not help.
func (w writer) allowCommand(grants []policy.Grant) string {
	var flags []string
	for _, grant := range grants {
		flag := config.FlagFor(grant, w.view)
		if flag == "" || !w.canBeStored(grant) {
			return ""
		}
		if w.view.Agent != "" {
			flag = config.StoredFlag(grant, w.view.Home) // The user's terminal is in another directory than the command.
		}
		flags = append(flags, flag)
	}
	command := config.AllowCommand(&w.view.Spec)
	switch {
	case len(flags) == 0:
		return ""
	case len(flags) > maxListed:
		return fmt.Sprintf("%s %s; cordon log --denied lists %d more",
			command, strings.Join(flags[:maxListed], " "), len(flags)-maxListed)
	}
	return command + " " + strings.Join(flags, " ")
}

// canBeStored reports whether "cordon allow" takes a grant, and the same run would then get it.
func (w writer) canBeStored(grant policy.Grant) bool {
	return config.StoredFlag(grant, w.view.Home) != "" && !w.hints.IsOverruled(grant)
}

// allowMore returns the end of a note about a limit.
func (w writer) allowMore(d event.Denial) string {
	if command := w.allowCommand([]policy.Grant{d.Grant}); command != "" {
		return w.whoCan() + "allow more with: " + command
	}
	return "allow more with " + d.Fix
}

// policyLine writes the first few grants, which share a key, as a line of a policy. It returns "" if there is none.
func (w writer) policyLine(grants []policy.Grant) string {
	var values []string
	for _, grant := range grants[:min(len(grants), maxListed)] {
		if value, isExact := config.TOMLFor(grant, w.view); isExact && grant.Key != policy.GrantHide {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("%s = [%s]", grants[0].Key, strings.Join(values, ", "))
}

// adviceWithoutGrant says what to do about a denial that no narrow grant allows.
func (w writer) adviceWithoutGrant(d event.Denial) string {
	switch {
	case d.Kind == event.KindConnect || w.view.IsReserved(d.Target):
		return "no flag allows it"
	case d.Kind == event.KindWrite && w.hints.MissesTemporaryDir(d.Target):
		return "use $TMPDIR, as this tier has no such folder of the command's own"
	case w.view.HiddenByFlag(d.Target):
		return "leave that flag out to allow it"
	case d.Replaces != "":
		return "it looks like a temporary file that is to replace " + Path(d.Replaces, w.view) +
			", which takes a grant of the whole folder, and that is too broad; " +
			"write the file in place, as > does, or do that outside cordon"
	case w.view.Agent != "":
		return "only the user can do that, outside cordon"
	case d.IsRenameTarget:
		return "no narrow flag allows it; choose a folder other than the home itself, and grant that with --write"
	case d.FixOnceCreated != "":
		grant := policy.Grant{Key: policy.GrantWrite, Value: d.Target}
		if command := w.allowCommand([]policy.Grant{grant}); command != "" {
			return "create it outside cordon, then allow it with: " + command
		}
		return "create it outside cordon, then allow it with " + d.FixOnceCreated
	}
	return "no narrow flag allows it, so it has to be done outside cordon"
}
