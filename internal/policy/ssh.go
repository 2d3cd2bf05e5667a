package policy

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/hostfile"
)

// claimSSHIncludes lets ssh start. It refuses an included file that is neither
// root's nor the user's, and in a user namespace root's belong to nobody. So it
// gets copies, once it has a network, or a socket that may be its agent's.
func (r *resolver) claimSSHIncludes() {
	if os.Geteuid() == 0 || !r.spec.Network.IsOpen() && !slices.ContainsFunc(r.claims, func(c claim) bool { return c.Access == Socket }) {
		return
	}
	r.eachBuiltin(keySSHIncludes, func(at location, e entry) {
		if text, err := hostfile.Read(at.path, maxFileSize); err == nil && at.is(unix.S_IFREG) {
			r.add(at, claim{Rule: Rule{Access: Replaced, Content: text, Whole: true}, effect: replaces, optional: true}, e.origin)
		}
	})
}
