package confine

import (
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/landlock"
)

// LandlockAccess returns the Landlock rights that a kind of rule needs. Landlock refuses all that no rule gives,
// so a hidden path needs no rule. But it cannot take away a part of a directory that it has given.
func LandlockAccess(access policy.Access) landlock.Access {
	switch access {
	case policy.ReadOnly, policy.Replaced:
		return landlock.Read
	case policy.Writable, policy.Private, policy.Cached:
		return landlock.Read | landlock.Write | landlock.Arrange
	case policy.Socket:
		return landlock.Connect
	case policy.Device, policy.Terminals:
		return landlock.Read | landlock.Write | landlock.Control
	case policy.Processes:
		return landlock.Read | landlock.Write // Debuggers write to /proc/PID/mem.
	default:
		return 0
	}
}

// IsGranted reports whether rules give access at path already, so that a further rule would add nothing.
func IsGranted(rules []landlock.Rule, path string, access landlock.Access) bool {
	return access == 0 || slices.ContainsFunc(rules, func(outer landlock.Rule) bool {
		return outer.Access&access == access && hostfs.Within(path, outer.Path)
	})
}
