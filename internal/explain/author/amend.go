package author

import (
	"fmt"
	"os"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// Amend adds grants to the .cordon.toml of workspace, and keeps all else in the file as it is.
// It trusts the result only if the file is new or was trusted, because a command may have written the rest of it.
//
// workspace must be the one that was found before the command ran, as the command may have marked a nearer directory.
func Amend(host *config.Host, workspace string, grants []policy.Grant) (name string, trusted bool, err error) {
	path := hostfs.Join(workspace, config.ProjectFile)
	name = host.Short(path)
	chain := config.Chain{{Document: config.NewDocument(name), Location: hostfs.Location{Path: path}}}
	mode := os.FileMode(0o644)
	switch node := host.Lstat(path); {
	case hostfs.IsMissing(node.Err):
		trusted = true
	case node.Target != "":
		return name, false, policy.Mistake(policy.Origin{}, name+" is a symlink", "add the rules by hand")
	default:
		if chain, err = host.ReadProjectChain(workspace); err != nil {
			return name, false, err
		}
		if trusted, err = host.IsTrusted(workspace, chain); err != nil {
			return name, false, err
		}
		mode = os.FileMode(node.Mode).Perm()
	}

	own := &chain[len(chain)-1]
	for _, g := range grants {
		value, _ := tomlFor(g, workspace, host.Home)
		if own.Text, err = withValue(own.Text, g.Key, value); err != nil {
			return name, false, policy.Mistake(policy.FileOrigin(name, 0, ""), err.Error(), "add the rules by hand")
		}
	}
	if err := hostfs.ReplaceAs(path, []byte(own.Text), mode); err != nil {
		return name, false, fmt.Errorf("cannot write %s: %w", name, err)
	}
	if trusted {
		err = host.StoreTrust(workspace, chain)
	}
	return name, trusted, err
}
