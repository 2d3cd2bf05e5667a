package policy

import (
	"errors"
	"fmt"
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
	switch {
	case l.narrowsOnly && (errors.Is(err, errUntrusted) || grants && (err != nil || c.Access != ReadOnly)):
		l.ignore(e)
		return nil
	case errors.Is(err, errUnset):
		return mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "set the variable or remove the path; in a policy file, $$ is a plain $")
	case err != nil:
		return mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "write the path out")
	}

	for _, at := range r.find(absolute(l.dir, path)) {
		switch {
		case grants && l.narrowsOnly:
			// Of a read rule there remains what it takes away.
			r.narrow(at, claim{effect: protects, rank: l.rank}, e.origin)
			if !Within(at.path, l.project) {
				l.ignore(e)
			}
		case grants:
			if err := r.checkGrant(at, c.Access, e); err != nil {
				return err
			}
			r.add(at, c, e.origin)
		default:
			c.binds = Within(at.path, l.project)
			r.narrow(at, c, e.origin)
			if at.missing() && l.syntax == flagSyntax {
				r.note("%s: %s does not exist, so nothing is hidden", e.origin, r.short(at.path))
			}
		}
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
	case access == Writable && at.path == "/":
		return refuse("cannot be made writable as a whole", "name the folders that the command writes")
	case r.isOwn(at.path):
		return refuse("belongs to cordon and cannot be granted", "remove the rule")
	}
	return nil
}

func (r *resolver) hintForMissing(at location, e entry) string {
	switch {
	case strings.Contains(e.value, `\`):
		return "separate folders with /"
	case strings.ContainsAny(e.value, typographicQuotes):
		return "remove the typographic quotes from the path"
	case strings.Contains(e.value, ","):
		return "give each path on its own, not separated by commas"
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(at.path, inside(at.reached, "")), "/")
	siblings, _ := r.matchingNames(at.reached, []string{wildcard}) // only for the hint
	if near := Nearest(name, siblings); near != "" && near != name {
		return didYouMean(r.short(inside(at.reached, near)))
	}
	return "create it first, or correct the path"
}

// checkLinks deals with grants that lead through a symlink which a command may
// have planted. The user's own is refused. A built-in one is dropped, unless it
// stays within the same tree, where it can override nothing.
func (r *resolver) checkLinks() error {
	var writable []string
	for i := range r.claims {
		if r.claims[i].Access == Writable {
			writable = append(writable, r.claims[i].Path)
		}
	}
	kept := r.claims[:0]
	for _, c := range r.claims {
		keep := true
		for _, link := range c.links {
			tree := r.exposedTree(link.Path, writable)
			switch {
			case tree == "":
			case !c.optional:
				return r.plantedLink(link, c.Path, c.Origin)
			case !Within(c.Path, tree):
				keep = false
			case c.effect == decides:
				c.effect = offers
			}
		}
		if keep {
			kept = append(kept, c)
		}
	}
	r.claims = kept
	return nil
}

// exposedTree returns the nearest folder above path that commands can write,
// in this run or as another project's workspace, or "".
func (r *resolver) exposedTree(path string, writable []string) string {
	for _, dir := range upward(path)[1:] {
		if slices.Contains(writable, dir) || r.isProject(dir) {
			return dir
		}
	}
	return ""
}

func (r *resolver) plantedLink(link Link, target string, origin Origin) error {
	return mistake(origin, r.short(link.Path)+" is a symlink in a folder that confined commands can write",
		"if you mean "+r.short(target)+", name that")
}
