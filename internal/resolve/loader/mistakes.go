package loader

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/draft"
)

// whyNotGrantable says why a grant cannot work as it is written, and what to do. cause is empty if it can work.
func (r *resolver) whyNotGrantable(at hostfs.Location, access policy.Access, written string) (cause, advice string) {
	isDevice := at.Is(unix.S_IFCHR) || at.Is(unix.S_IFBLK)
	holdsDevices := draft.IsDevicePath(at.Path) && (isDevice || at.Is(unix.S_IFDIR))
	switch {
	case at.IsMissing():
		return "does not exist", r.hintForMissing(at, written)
	case at.Err != nil:
		return "cannot be examined: " + hostfs.Cause(at.Err), "grant only what you can reach yourself"
	case isCommandsOwn(at.Path):
		return "cannot be granted, as the command has its own", "remove the rule; single devices go in fs.devices"
	case access == policy.Socket && !at.Is(unix.S_IFSOCK):
		return "is not a socket", "name the socket itself; files and folders take --read or --write"
	case access != policy.Socket && at.Is(unix.S_IFSOCK):
		return "is a socket", "use --socket, or fs.sockets in a policy"
	case access == policy.Device && !holdsDevices:
		return "is not a device under /dev", "files and folders go in fs.read or fs.write"
	case access != policy.Device && isDevice:
		return "is a device", "list it in fs.devices in a policy"
	case (access == policy.Writable || access == policy.Cached) && at.Path == "/":
		return "cannot be made writable as a whole", "name the folders that the command writes"
	case access == policy.Cached && !at.Is(unix.S_IFDIR):
		return "is not a folder", "a cache is a folder; name the one that holds the file"
	case r.IsCordons(at.Path):
		return "belongs to cordon and cannot be granted", "remove the rule"
	}
	return "", ""
}

// isCommandsOwn reports whether path is one that the sandbox always builds for the command.
func isCommandsOwn(path string) bool {
	return hostfs.Within(path, "/proc") || hostfs.Within(path, "/dev/pts") || path == "/dev" || path == "/dev/ptmx"
}

// checkUnmatchedRestriction is for an entry that hides or protects nothing. That is no mistake, because the path may
// exist only in some projects. But a typing error must not leave a secret readable.
func (r *resolver) checkUnmatchedRestriction(l *config.Layer, e config.Entry, expanded string) error {
	advice := adviceOnSpelling(e.Value)
	if advice == "" && strings.HasPrefix(e.Value, "/") {
		// In a .gitignore, a leading slash stands for the project's root.
		exists := func(at hostfs.Location) bool { return at.Err == nil }
		if slices.ContainsFunc(r.Find(l.Dir+expanded), exists) {
			advice = fmt.Sprintf("for the one in the project, write %q", strings.TrimLeft(e.Value, "/"))
		}
	}
	switch {
	case advice != "":
		return policy.Mistake(e.Origin, fmt.Sprintf("nothing matches %q", e.Value), advice)
	case strings.Contains(e.Value, "["):
		r.Note("%s: nothing matches %q; the only wildcard is *", e.Origin.Place(), e.Value)
	case l.Syntax == config.FlagSyntax:
		r.Note("%s: %s does not exist, so nothing is hidden", e.Origin.Place(), e.Value)
	}
	return nil
}

// adviceOnSpelling says what is probably wrong with a path that names nothing, or returns "".
func adviceOnSpelling(written string) string {
	switch {
	case strings.Contains(written, `\`):
		return "separate folders with /"
	case strings.ContainsAny(written, config.TypographicQuotes+`"`):
		return "remove the quotes, typographic or straight, from inside the path"
	case strings.ContainsAny(written, "?{"):
		return "the only wildcard is *"
	case strings.Contains(written, ","):
		return "give each path on its own, not separated by commas"
	}
	return ""
}

// hintForMissing says what to do about a path that the user wrote, and that does not exist.
func (r *resolver) hintForMissing(at hostfs.Location, written string) string {
	if advice := adviceOnSpelling(written); advice != "" {
		return advice
	}
	missingName, _, _ := strings.Cut(strings.TrimPrefix(at.Path, hostfs.Join(at.Reached, "")), "/")
	siblings, _ := r.Listings.Matching(at.Reached, []string{config.Wildcard}) // After an error the hint is only vaguer.
	if near := hint.Nearest(missingName, siblings); near != "" && near != missingName {
		return hint.DidYouMean(r.Short(hostfs.Join(at.Reached, near)))
	}
	return "create it first, or correct the path"
}
