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
	"cordon/internal/resolve/config"
)

// fileKeys are the [fs] keys, and the claim that each makes.
var fileKeys = []struct {
	key    string
	access policy.Access
	effect effect
}{
	{config.KeyRead, policy.ReadOnly, decides},
	{config.KeyWrite, policy.Writable, decides},
	{config.KeyCache, policy.Cached, decides},
	{config.KeySockets, policy.Socket, decides},
	{config.KeyDevices, policy.Device, decides},
	{config.KeyProtect, policy.ReadOnly, protects},
	{config.KeyHide, policy.Hidden, decides},
}

// claimLayer makes the claims of one layer's [fs] table.
func (r *resolver) claimLayer(l *layer) error {
	for _, kind := range fileKeys {
		c := claim{Rule: policy.Rule{Access: kind.access}, effect: kind.effect, rank: l.rank}
		for _, e := range l.Entries(kind.key) {
			if err := r.claimEntry(l, e, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resolver) claimEntry(l *layer, e config.Entry, c claim) error {
	grants := c.effect == decides && c.Access != policy.Hidden
	path, err := r.Expand(e.Value, l.Syntax)
	// Outside its project, an untrusted pattern would have explain list the user's files.
	snoops := l.IsUntrusted() && strings.Contains(path, config.Wildcard) && slices.ContainsFunc(r.find(hostfs.Absolute(l.Dir, path)),
		func(at hostfs.Location) bool { return !hostfs.Within(at.Path, l.Project) })
	switch {
	case snoops, errors.Is(err, config.ErrUntrusted), l.NarrowsOnly && grants && (err != nil || c.Access != policy.ReadOnly):
		l.Ignore(e)
		return nil
	case errors.Is(err, config.ErrUnset):
		return policy.Mistake(e.Origin, fmt.Sprintf("%q: %v", e.Value, err), "set the variable or remove the path; in a policy file, $$ is a plain $")
	case err != nil:
		return policy.Mistake(e.Origin, fmt.Sprintf("%q: %v", e.Value, err), "write the path out")
	case !grants:
		return r.claimNarrowing(l, e, c, path)
	}

	found := r.find(hostfs.Absolute(l.Dir, path))
	if len(found) == 0 && c.Access != policy.Device && !l.NarrowsOnly { // not every machine has the same devices
		return policy.Mistake(e.Origin, fmt.Sprintf("nothing matches %q", e.Value), "create it first, or correct the pattern")
	}
	for _, at := range found {
		if !l.NarrowsOnly {
			if err := r.checkGrant(at, c.Access, e); err != nil {
				return err
			}
			r.add(at, c, e.Origin)
			continue
		}
		// Of a read rule there remains what it takes away.
		r.narrow(at, claim{effect: protects, rank: l.rank}, e.Origin)
		if !hostfs.Within(at.Path, l.Project) {
			l.Ignore(e)
		}
	}
	return nil
}

// claimNarrowing hides or protects path.
func (r *resolver) claimNarrowing(l *layer, e config.Entry, c claim, path string) error {
	// A policy for any project speaks of each enclosing one, or a planted sub/.git would shed its rules.
	dirs := []string{l.Dir}
	relative := !filepath.IsAbs(path)
	if relative && l.Project == "" && l.Syntax != config.FlagSyntax && !strings.HasPrefix(path, "..") {
		dirs = append(dirs, r.projects...)
	}
	exists := false
	for _, dir := range slices.Compact(dirs) {
		for _, at := range r.find(hostfs.Absolute(dir, path)) {
			c.binds = hostfs.Within(at.Path, l.Project) || relative && dir != l.Dir && at.Path != dir
			r.narrow(at, c, e.Origin)
			exists = exists || !at.IsMissing()
		}
	}
	if exists {
		return nil
	}

	// The path may exist only in some projects. But a slip must not leave a secret open.
	hint := adviceOnSpelling(e.Value)
	if hint == "" && e.Value[0] == '/' && slices.ContainsFunc(r.find(l.Dir+path), func(at hostfs.Location) bool { return at.Err == nil }) {
		hint = fmt.Sprintf("for the one in the project, write %q", strings.TrimLeft(e.Value, "/"))
	}
	switch {
	case hint != "":
		return policy.Mistake(e.Origin, fmt.Sprintf("nothing matches %q", e.Value), hint)
	case strings.Contains(e.Value, "["):
		r.note("%s: nothing matches %q; the only wildcard is *", e.Origin.Place(), e.Value)
	case l.Syntax == config.FlagSyntax:
		r.note("%s: %s does not exist, so nothing is hidden", e.Origin.Place(), e.Value)
	}
	return nil
}

// checkGrant refuses a grant that cannot work as written.
func (r *resolver) checkGrant(at hostfs.Location, access policy.Access, e config.Entry) error {
	refuse := func(cause, hint string) error { return policy.Mistake(e.Origin, r.Short(at.Path)+" "+cause, hint) }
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
	case strings.ContainsAny(path, config.TypographicQuotes+`"`):
		return "remove the quotes, typographic or straight, from inside the path"
	case strings.ContainsAny(path, "?{"):
		return "the only wildcard is *"
	case strings.Contains(path, ","):
		return "give each path on its own, not separated by commas"
	}
	return ""
}

func (r *resolver) hintForMissing(at hostfs.Location, e config.Entry) string {
	if advice := adviceOnSpelling(e.Value); advice != "" {
		return advice
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(at.Path, hostfs.Join(at.Reached, "")), "/")
	siblings, _ := r.matchingNames(at.Reached, []string{config.Wildcard}) // only for the hint
	if near := hint.Nearest(name, siblings); near != "" && near != name {
		return hint.DidYouMean(r.Short(hostfs.Join(at.Reached, near)))
	}
	return "create it first, or correct the path"
}
