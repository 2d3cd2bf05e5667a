package loader

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// claimSSHIncludes lets ssh start. It refuses an included file that is neither
// root's nor the user's, and in a user namespace root's belong to nobody. So it
// gets copies, once it has a network, or a socket that may be its agent's.
func (r *resolver) claimSSHIncludes() {
	if os.Geteuid() == 0 || !r.spec.Network.IsOpen() && !slices.ContainsFunc(r.claims, func(c claim) bool { return c.Access == policy.Socket }) {
		return
	}
	r.eachBuiltin(r.builtin.SSH.Includes, func(at hostfs.Location, e config.Entry) {
		if text, err := hostfs.Read(at.Path, config.MaxFileSize); err == nil && at.Is(unix.S_IFREG) {
			r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: text, Public: true}, effect: replaces, optional: true}, e.Origin)
		}
	})
}
