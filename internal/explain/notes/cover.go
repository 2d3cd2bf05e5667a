// Package notes turns a run's denials into words and rules for the user.
package notes

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
)

// many grants in one folder become one for the folder.
const many = 3

// cover returns the fewest narrow grants that take in all of grants.
func cover(grants []policy.Grant, spec *policy.View, hints *recorder.Hints) []policy.Grant {
	for {
		grants = withoutCovered(grants, spec)
		inFolder := map[policy.Grant]int{}
		for _, g := range grants {
			if g.Key == policy.GrantRead || g.Key == policy.GrantWrite {
				inFolder[policy.Grant{Key: g.Key, Value: filepath.Dir(g.Value)}]++
			}
		}
		before := len(grants)
		for folder, count := range inFolder {
			// Where the paths have rules of their own, a grant on their folder would not reach them.
			if count >= many && !hints.TooBroad(folder.Value) && !slices.Contains(grants, folder) &&
				!slices.ContainsFunc(grants, func(g policy.Grant) bool { return filepath.Dir(g.Value) == folder.Value && !reaches(folder, g, spec) }) {
				grants = append(append(grants, folder), secretsIn(folder.Value, spec, hints)...)
			}
		}
		if len(grants) == before {
			return grants
		}
	}
}

// secretsIn hides the secrets that a grant on dir would bring along, as far as its own entries show them.
func secretsIn(dir string, spec *policy.View, hints *recorder.Hints) (hide []policy.Grant) {
	entries, _ := os.ReadDir(dir) // what cannot be listed was not asked for either
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); hints.NamesSecret(entry.Name()) && !spec.Decide(path).Secret {
			hide = append(hide, policy.Grant{Key: policy.GrantHide, Value: path})
		}
	}
	return hide
}

func withoutCovered(grants []policy.Grant, spec *policy.View) []policy.Grant {
	all := map[policy.Grant]bool{}
	for _, g := range grants {
		all[g] = g.Key != ""
	}
	var kept []policy.Grant
	for g, real := range all {
		covered := !real
		for dir := g.Value; filepath.IsAbs(dir) && dir != "/" && !covered; dir = filepath.Dir(dir) {
			covered = slices.ContainsFunc([]policy.GrantKey{policy.GrantRead, policy.GrantWrite}, func(key policy.GrantKey) bool {
				outer := policy.Grant{Key: key, Value: dir}
				return outer != g && all[outer] && reaches(outer, g, spec)
			})
		}
		if !covered {
			kept = append(kept, g)
		}
	}
	slices.SortFunc(kept, func(a, b policy.Grant) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value)) })
	return kept
}

// reaches reports whether outer, on inner's path or above it, gives what inner does.
func reaches(outer, inner policy.Grant, spec *policy.View) bool {
	gives := inner.Key == policy.GrantRead || inner.Key == policy.GrantWrite && outer.Key == policy.GrantWrite
	return gives && hostfs.Within(outer.Value, spec.Decide(inner.Value).Path)
}
