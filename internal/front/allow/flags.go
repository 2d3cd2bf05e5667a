package allow

import (
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// FromFlags returns the grants that the granting flags stand for, with real paths. It refuses all that a run with those
// flags would refuse, such as a missing path, or a symlink that a command may have planted.
func FromFlags(request loader.Request, flags config.Flags) ([]grants.Stored, error) {
	withFlags := request
	withFlags.Flags = flags
	if _, err := loader.Load(withFlags); err != nil {
		return nil, err
	}
	return named(request, flags)
}

// named returns the grants that flags name, whether or not they could be stored.
func named(request loader.Request, flags config.Flags) ([]grants.Stored, error) {
	project, err := loader.FindProject(request)
	if err != nil {
		return nil, err
	}
	var all []grants.Stored
	for _, flag := range config.GrantingFlags() {
		key := policy.GrantKey(flag.Key)
		for _, value := range flags.Get(flag.Key) {
			if !key.TakesPath() {
				all = append(all, grants.Stored{Grant: canonical(policy.Grant{Key: key, Value: value})})
				continue
			}
			found, via, err := project.FindFlagPaths(value)
			if err != nil {
				return nil, err
			}
			for _, at := range found {
				g := grants.Stored{Grant: policy.Grant{Key: key, Value: at.Path}}
				if len(at.Links) > 0 {
					g.Via = via
				}
				all = append(all, g)
			}
		}
	}
	return all, nil
}

// canonical returns a grant in its one spelling, so that it is stored once and can be removed by any other.
// It leaves a value that does not parse as it is.
func canonical(g policy.Grant) policy.Grant {
	switch g.Key {
	case policy.GrantNet:
		if rule, err := policy.ParseHostRule(g.Value, policy.Origin{}); err == nil {
			g.Value = rule.String()
		}
	case policy.GrantHostPort, policy.GrantPublish:
		if port, err := policy.ParsePort(g.Value); err == nil {
			g.Value = strconv.Itoa(int(port))
		}
	case policy.GrantEnv:
		if strings.Contains(g.Value, "=") {
			g.Key = policy.GrantSetEnv
		}
	}
	return g
}

func shorten(path string, spec *policy.Spec) string { return hostfs.Shorten(path, spec.Home) }
