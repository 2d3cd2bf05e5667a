package notes

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// remedy returns the end of a note: how to allow what was refused, or else what to do.
func (n note) remedy() string {
	var grants []policy.Grant
	for _, d := range n.group {
		grants = append(grants, d.Grant)
	}
	grants = n.cover(grants)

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
	case d.Kind == event.KindWrite && w.missesTemporaryDir(d.Target):
		return "use $TMPDIR, as this tier has no such folder of the command's own"
	case w.view.HiddenByFlag(d.Target):
		return "leave that flag out to allow it"
	case w.view.Agent != "":
		return "only the user can do that, outside cordon"
	case d.IsRenameTarget:
		return "no narrow flag allows it; choose a folder other than the home itself, and grant that with --write"
	case d.Kind == event.KindWrite && !hostfs.Exists(d.Target):
		// Its directory is too broad to grant, but the file could be granted if it existed.
		if flag := config.FlagFor(policy.Grant{Key: policy.GrantWrite, Value: d.Target}, w.view); flag != "" {
			return "create it outside cordon, then allow it with " + flag
		}
	}
	return "no narrow flag allows it, so it has to be done outside cordon"
}

// missesTemporaryDir reports whether path is in a directory such as /tmp, although the command's own is elsewhere.
func (w writer) missesTemporaryDir(path string) bool {
	isRelocated := w.view.Relocation.Temporary != ""
	if !isRelocated || hostfs.Within(path, w.view.Home) {
		return false
	}
	usualDirs := []string{"/tmp", "/var/tmp", "/dev/shm"}
	return slices.ContainsFunc(usualDirs, func(dir string) bool { return hostfs.Within(path, dir) })
}
