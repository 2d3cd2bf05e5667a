package netrules

import (
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/draft"
)

// CopySSHIncludes lets ssh start. ssh refuses an included config file that belongs to neither root nor the user, and in
// a user namespace root's files belong to nobody. So the command gets copies, which are its own.
func CopySSHIncludes(d *draft.Draft) {
	// ssh is of use only with a network, or with a socket, which may be that of ssh-agent.
	hasSocket := d.Candidates.Any(func(c *candidate.Candidate) bool { return c.Access == policy.Socket })
	if os.Geteuid() == 0 || (!d.Spec.Network.IsOpen() && !hasSocket) {
		return
	}
	for at, e := range d.FindBuiltin(d.Builtin.SSH.Includes) {
		text, err := hostfs.Read(at.Path, config.MaxFileSize)
		if err != nil || !at.Is(unix.S_IFREG) {
			continue
		}
		rule := policy.Rule{Access: policy.Replaced, Content: text, Public: true, Origin: policy.BuiltinOrigin(e)}
		d.AddOptional(at, rule, candidate.IfUnspecifiedOrShown)
	}
}
