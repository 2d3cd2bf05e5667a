package loader

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// fileKeys are the [fs] keys, and the claim that each makes.
var fileKeys = []struct {
	key    string
	access policy.Access
	effect effect
}{
	{keyRead, policy.ReadOnly, decides},
	{keyWrite, policy.Writable, decides},
	{keyCache, policy.Cached, decides},
	{keySockets, policy.Socket, decides},
	{keyDevices, policy.Device, decides},
	{keyProtect, policy.ReadOnly, protects},
	{keyHide, policy.Hidden, decides},
}

// claimLayer makes the claims of one layer's [fs] table.
func (r *resolver) claimLayer(l *layer) error {
	for _, kind := range fileKeys {
		c := claim{Rule: policy.Rule{Access: kind.access}, effect: kind.effect, rank: l.rank}
		for _, e := range l.entries[kind.key] {
			if err := r.claimEntry(l, e, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resolver) claimEntry(l *layer, e entry, c claim) error {
	grants := c.effect == decides && c.Access != policy.Hidden
	path, err := r.expand(e.value, l.syntax)
	// Outside its project, an untrusted pattern would have explain list the user's files.
	snoops := l.untrusted() && strings.Contains(path, wildcard) && slices.ContainsFunc(r.find(hostfs.Absolute(l.dir, path)),
		func(at hostfs.Location) bool { return !hostfs.Within(at.Path, l.project) })
	switch {
	case snoops, errors.Is(err, errUntrusted), l.narrowsOnly && grants && (err != nil || c.Access != policy.ReadOnly):
		l.ignore(e)
		return nil
	case errors.Is(err, errUnset):
		return policy.Mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "set the variable or remove the path; in a policy file, $$ is a plain $")
	case err != nil:
		return policy.Mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "write the path out")
	case !grants:
		return r.claimNarrowing(l, e, c, path)
	}

	found := r.find(hostfs.Absolute(l.dir, path))
	if len(found) == 0 && c.Access != policy.Device && !l.narrowsOnly { // not every machine has the same devices
		return policy.Mistake(e.origin, fmt.Sprintf("nothing matches %q", e.value), "create it first, or correct the pattern")
	}
	for _, at := range found {
		if !l.narrowsOnly {
			if err := r.checkGrant(at, c.Access, e); err != nil {
				return err
			}
			r.add(at, c, e.origin)
			continue
		}
		// Of a read rule there remains what it takes away.
		r.narrow(at, claim{effect: protects, rank: l.rank}, e.origin)
		if !hostfs.Within(at.Path, l.project) {
			l.ignore(e)
		}
	}
	return nil
}

// claimNarrowing hides or protects path.
func (r *resolver) claimNarrowing(l *layer, e entry, c claim, path string) error {
	// A policy for any project speaks of each enclosing one, or a planted sub/.git would shed its rules.
	dirs := []string{l.dir}
	relative := !filepath.IsAbs(path)
	if relative && l.project == "" && l.syntax != flagSyntax && !strings.HasPrefix(path, "..") {
		dirs = append(dirs, r.projects...)
	}
	exists := false
	for _, dir := range slices.Compact(dirs) {
		for _, at := range r.find(hostfs.Absolute(dir, path)) {
			c.binds = hostfs.Within(at.Path, l.project) || relative && dir != l.dir && at.Path != dir
			r.narrow(at, c, e.origin)
			exists = exists || !at.IsMissing()
		}
	}
	if exists {
		return nil
	}

	// The path may exist only in some projects. But a slip must not leave a secret open.
	hint := adviceOnSpelling(e.value)
	if hint == "" && e.value[0] == '/' && slices.ContainsFunc(r.find(l.dir+path), func(at hostfs.Location) bool { return at.Err == nil }) {
		hint = fmt.Sprintf("for the one in the project, write %q", strings.TrimLeft(e.value, "/"))
	}
	switch {
	case hint != "":
		return policy.Mistake(e.origin, fmt.Sprintf("nothing matches %q", e.value), hint)
	case strings.Contains(e.value, "["):
		r.note("%s: nothing matches %q; the only wildcard is *", e.origin.Place(), e.value)
	case l.syntax == flagSyntax:
		r.note("%s: %s does not exist, so nothing is hidden", e.origin.Place(), e.value)
	}
	return nil
}

// checkGrant refuses a grant that cannot work as written.
func (r *resolver) checkGrant(at hostfs.Location, access policy.Access, e entry) error {
	refuse := func(cause, hint string) error { return policy.Mistake(e.origin, r.short(at.Path)+" "+cause, hint) }
	isDevice := at.Is(unix.S_IFCHR) || at.Is(unix.S_IFBLK)
	inDev := hostfs.Within(at.Path, "/dev") && !hostfs.Within(at.Path, "/dev/shm")
	switch {
	case at.IsMissing():
		return refuse("does not exist", r.hintForMissing(at, e))
	case at.Err != nil:
		return refuse("cannot be examined: "+hostfs.Cause(at.Err), "grant only what you can reach yourself")
	case hostfs.Within(at.Path, "/proc") || at.Path == "/dev" || hostfs.Within(at.Path, "/dev/pts") || at.Path == "/dev/ptmx":
		return refuse("cannot be granted, as the command has its own", "remove the rule; single devices go in fs.devices")
	case access == policy.Socket && !at.Is(unix.S_IFSOCK):
		return refuse("is not a socket", "name the socket itself; files and folders take --read or --write")
	case access != policy.Socket && at.Is(unix.S_IFSOCK):
		return refuse("is a socket", "use --socket, or fs.sockets in a policy")
	case access == policy.Device && (!inDev || !isDevice && !at.Is(unix.S_IFDIR)):
		return refuse("is not a device under /dev", "files and folders go in fs.read or fs.write")
	case access != policy.Device && isDevice:
		return refuse("is a device", "list it in fs.devices in a policy")
	case (access == policy.Writable || access == policy.Cached) && at.Path == "/":
		return refuse("cannot be made writable as a whole", "name the folders that the command writes")
	case access == policy.Cached && !at.Is(unix.S_IFDIR):
		return refuse("is not a folder", "a cache is a folder; name the one that holds the file")
	case r.isOwn(at.Path):
		return refuse("belongs to cordon and cannot be granted", "remove the rule")
	}
	return nil
}

// adviceOnSpelling says what is probably wrong with a path that names nothing, or "".
func adviceOnSpelling(path string) string {
	switch {
	case strings.Contains(path, `\`):
		return "separate folders with /"
	case strings.ContainsAny(path, typographicQuotes+`"`):
		return "remove the quotes, typographic or straight, from inside the path"
	case strings.ContainsAny(path, "?{"):
		return "the only wildcard is *"
	case strings.Contains(path, ","):
		return "give each path on its own, not separated by commas"
	}
	return ""
}

func (r *resolver) hintForMissing(at hostfs.Location, e entry) string {
	if advice := adviceOnSpelling(e.value); advice != "" {
		return advice
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(at.Path, hostfs.Join(at.Reached, "")), "/")
	siblings, _ := r.matchingNames(at.Reached, []string{wildcard}) // only for the hint
	if near := hint.Nearest(name, siblings); near != "" && near != name {
		return hint.DidYouMean(r.short(hostfs.Join(at.Reached, near)))
	}
	return "create it first, or correct the path"
}
