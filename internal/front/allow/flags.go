package allow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// A Wish is what the flags of "cordon allow" say about the grants to add or to remove.
type Wish struct {
	// Flags holds the values of the granting flags.
	Flags config.Flags
	// Lifetime is the value of --for, or "".
	Lifetime string
	ForUser  bool
}

// NamesGrant reports whether any granting flag was given.
func (w *Wish) NamesGrant() bool {
	return slices.ContainsFunc(config.GrantingFlags(), func(flag config.Flag) bool {
		return len(w.Flags.Get(flag.Key)) > 0
	})
}

// Add is [Apply] for the grants that a wish names, with their real paths. It refuses all that a run with those flags
// would refuse, such as a missing path, or a symlink that a command may have planted.
func Add(request loader.Request, wish Wish) (lines []string, err error) {
	expires, err := expiryAfter(wish.Lifetime)
	if err != nil {
		return nil, err
	}
	withFlags := request
	withFlags.Flags = wish.Flags
	wanted, linked, err := named(request, wish.Flags)
	if err != nil {
		return nil, err
	}
	spec, err := loader.Load(withFlags)
	if err != nil {
		return nil, err
	}
	// A running command could have shown a symlink to the first lookup, and hidden it from the loader's checks.
	for _, path := range linked {
		if rule := spec.Decide(path); rule.Path != path || !rule.Origin.IsFlag() {
			return nil, policy.Mistake(policy.Origin{}, "a symlink that cannot be followed leads to "+shorten(path, spec),
				"if you mean that path, name it")
		}
	}
	for i := range wanted {
		wanted[i].Expires = expires
		if wish.ForUser {
			wanted[i].Scope = grants.ForUser
		}
	}
	return applyAll(request, wanted, byTyping)
}

func expiryAfter(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	lifetime, err := config.ParseDuration(text)
	// A bare number would count seconds, which nobody means here.
	lacksUnit := strings.Trim(text, "0123456789. ") == ""
	if err != nil || lifetime == 0 || lacksUnit {
		return time.Time{}, policy.Mistake(policy.FlagOrigin("for", ""), fmt.Sprintf("a grant cannot last for %q", text),
			"write a number and a unit, such as 30m, 1h or '2 days'; without --for it lasts until it is removed")
	}
	return time.Now().Add(lifetime), nil
}

// named returns the grants that flags name, whether or not they could be stored.
// linked has those of their paths to which a symlink has led.
func named(request loader.Request, flags config.Flags) (all []grants.Stored, linked []string, err error) {
	project, err := loader.FindProject(request)
	if err != nil {
		return nil, nil, err
	}
	for _, flag := range config.GrantingFlags() {
		key := policy.GrantKey(flag.Key)
		for _, value := range flags.Get(flag.Key) {
			if !key.TakesPath() {
				all = append(all, grants.Stored{Grant: canonical(policy.Grant{Key: key, Value: value})})
				continue
			}
			found, via, err := project.FindFlagPaths(value)
			if err != nil {
				return nil, nil, err
			}
			for _, at := range found {
				g := grants.Stored{Grant: policy.Grant{Key: key, Value: at.Path}}
				if len(at.Links) > 0 {
					g.Via = via
					linked = append(linked, at.Path)
				}
				all = append(all, g)
			}
		}
	}
	return all, linked, nil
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
	default: // The other keys are told apart without their spelling.
	}
	return g
}

func shorten(path string, spec *policy.Spec) string { return hostfs.Shorten(path, spec.Home) }
