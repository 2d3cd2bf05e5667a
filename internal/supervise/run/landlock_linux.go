package run

import (
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/landlock"
)

const (
	readAccess  = landlock.Read
	writeAccess = landlock.Read | landlock.Write | landlock.Arrange
)

// landlockAccess is the most that a rule needs. Landlock cannot take away part
// of a tree that it grants; inside one, the mounts alone hide and protect.
var landlockAccess = [...]landlock.Access{
	policy.Hidden:    0,
	policy.Private:   writeAccess,
	policy.Replaced:  readAccess,
	policy.ReadOnly:  readAccess,
	policy.Writable:  writeAccess,
	policy.Cached:    writeAccess,
	policy.Socket:    landlock.Connect,
	policy.Device:    readAccess | landlock.Write | landlock.Control,
	policy.Processes: readAccess | landlock.Write, // debuggers write /proc/PID/mem
	policy.Terminals: readAccess | landlock.Write | landlock.Control,
}

func landlockRules(spec *policy.View) []landlock.Rule {
	// The view holds nothing that may not be listed.
	rules := []landlock.Rule{{Path: "/", IsDir: true, Access: landlock.List}}
	for _, rule := range spec.Rules {
		access := landlockAccess[rule.Access]
		// The session's other runs may listen there. But the right would extend to the host's folders beneath.
		if rule.Access == policy.Private && !slices.ContainsFunc(spec.Rules, func(r policy.Rule) bool {
			return r.IsDir && r.Access.ShowsHost() && hostfs.Within(r.Path, rule.Path)
		}) {
			access |= landlock.Connect
		}
		if !isCovered(rules, rule.Path, access) {
			rules = append(rules, landlock.Rule{Path: rule.Path, IsDir: rule.IsDir, Access: access})
		}
	}
	return rules
}

func isCovered(rules []landlock.Rule, path string, access landlock.Access) bool {
	return access == 0 || slices.ContainsFunc(rules, func(outer landlock.Rule) bool {
		return outer.Access&access == access && hostfs.Within(path, outer.Path)
	})
}
