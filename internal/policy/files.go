package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// fileKeys are the [fs] keys, and the claim that each makes.
var fileKeys = []struct {
	key    string
	access Access
	effect effect
}{
	{keyRead, ReadOnly, decides},
	{keyWrite, Writable, decides},
	{keyCache, Cached, decides},
	{keySockets, Socket, decides},
	{keyDevices, Device, decides},
	{keyProtect, ReadOnly, protects},
	{keyHide, Hidden, decides},
}

// claimLayer makes the claims of one layer's [fs] table.
func (r *resolver) claimLayer(l *layer) error {
	for _, kind := range fileKeys {
		c := claim{Rule: Rule{Access: kind.access}, effect: kind.effect, rank: l.rank}
		for _, e := range l.entries[kind.key] {
			if err := r.claimEntry(l, e, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resolver) claimEntry(l *layer, e entry, c claim) error {
	grants := c.effect == decides && c.Access != Hidden
	path, err := r.expand(e.value, l.syntax)
	// Outside its project, an untrusted pattern would have explain list the user's files.
	snoops := l.untrusted() && strings.Contains(path, wildcard) && slices.ContainsFunc(r.find(Absolute(l.dir, path)),
		func(at location) bool { return !Within(at.path, l.project) })
	switch {
	case snoops, errors.Is(err, errUntrusted), l.narrowsOnly && grants && (err != nil || c.Access != ReadOnly):
		l.ignore(e)
		return nil
	case errors.Is(err, errUnset):
		return mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "set the variable or remove the path; in a policy file, $$ is a plain $")
	case err != nil:
		return mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "write the path out")
	case !grants:
		return r.claimNarrowing(l, e, c, path)
	}

	found := r.find(Absolute(l.dir, path))
	if len(found) == 0 && c.Access != Device && !l.narrowsOnly { // not every machine has the same devices
		return mistake(e.origin, fmt.Sprintf("nothing matches %q", e.value), "create it first, or correct the pattern")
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
		if !Within(at.path, l.project) {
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
		for _, at := range r.find(Absolute(dir, path)) {
			c.binds = Within(at.path, l.project) || relative && dir != l.dir && at.path != dir
			r.narrow(at, c, e.origin)
			exists = exists || !at.missing()
		}
	}
	if exists {
		return nil
	}

	// The path may exist only in some projects. But a slip must not leave a secret open.
	hint := adviceOnSpelling(e.value)
	if hint == "" && e.value[0] == '/' && slices.ContainsFunc(r.find(l.dir+path), func(at location) bool { return at.err == nil }) {
		hint = fmt.Sprintf("for the one in the project, write %q", strings.TrimLeft(e.value, "/"))
	}
	switch {
	case hint != "":
		return mistake(e.origin, fmt.Sprintf("nothing matches %q", e.value), hint)
	case strings.Contains(e.value, "["):
		r.note("%s: nothing matches %q; the only wildcard is *", e.origin.place(), e.value)
	case l.syntax == flagSyntax:
		r.note("%s: %s does not exist, so nothing is hidden", e.origin.place(), e.value)
	}
	return nil
}

// checkGrant refuses a grant that cannot work as written.
func (r *resolver) checkGrant(at location, access Access, e entry) error {
	refuse := func(cause, hint string) error { return mistake(e.origin, r.short(at.path)+" "+cause, hint) }
	isDevice := at.is(unix.S_IFCHR) || at.is(unix.S_IFBLK)
	inDev := Within(at.path, "/dev") && !Within(at.path, "/dev/shm")
	switch {
	case at.missing():
		return refuse("does not exist", r.hintForMissing(at, e))
	case at.err != nil:
		return refuse("cannot be examined: "+reason(at.err), "grant only what you can reach yourself")
	case Within(at.path, "/proc") || at.path == "/dev" || Within(at.path, "/dev/pts") || at.path == "/dev/ptmx":
		return refuse("cannot be granted, as the command has its own", "remove the rule; single devices go in fs.devices")
	case access == Socket && !at.is(unix.S_IFSOCK):
		return refuse("is not a socket", "name the socket itself; files and folders take --read or --write")
	case access != Socket && at.is(unix.S_IFSOCK):
		return refuse("is a socket", "use --socket, or fs.sockets in a policy")
	case access == Device && (!inDev || !isDevice && !at.is(unix.S_IFDIR)):
		return refuse("is not a device under /dev", "files and folders go in fs.read or fs.write")
	case access != Device && isDevice:
		return refuse("is a device", "list it in fs.devices in a policy")
	case (access == Writable || access == Cached) && at.path == "/":
		return refuse("cannot be made writable as a whole", "name the folders that the command writes")
	case access == Cached && !at.is(unix.S_IFDIR):
		return refuse("is not a folder", "a cache is a folder; name the one that holds the file")
	case r.isOwn(at.path):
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

func (r *resolver) hintForMissing(at location, e entry) string {
	if advice := adviceOnSpelling(e.value); advice != "" {
		return advice
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(at.path, inside(at.reached, "")), "/")
	siblings, _ := r.matchingNames(at.reached, []string{wildcard}) // only for the hint
	if near := Nearest(name, siblings); near != "" && near != name {
		return didYouMean(r.short(inside(at.reached, near)))
	}
	return "create it first, or correct the path"
}
