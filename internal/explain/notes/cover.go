package notes

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// minToMerge is how many grants in one directory become a single grant of that directory.
const minToMerge = 3

// cover returns a short, sorted list of grants that allows all that the given ones do. It drops those that are empty
// or redundant, and merges neighbours into their directory for as long as that shortens the list.
func (w writer) cover(grants []policy.Grant) []policy.Grant {
	for {
		grants = w.withoutRedundant(grants)
		countBefore := len(grants)
		for dir, count := range countByParent(grants) {
			if count >= minToMerge && w.mayMergeInto(dir, grants) {
				grants = append(grants, dir)
				grants = append(grants, w.hideSecretsIn(dir.Value)...)
			}
		}
		if len(grants) == countBefore {
			return grants
		}
	}
}

// countByParent counts the grants to read or write, under the same grant for their directory.
func countByParent(grants []policy.Grant) map[policy.Grant]int {
	counts := map[policy.Grant]int{}
	for _, g := range grants {
		if g.Key == policy.GrantRead || g.Key == policy.GrantWrite {
			counts[policy.Grant{Key: g.Key, Value: filepath.Dir(g.Value)}]++
		}
	}
	return counts
}

// mayMergeInto reports whether the grant of a directory is narrow enough, and replaces all the grants directly in it.
func (w writer) mayMergeInto(dir policy.Grant, grants []policy.Grant) bool {
	if w.hints.TooBroad(dir.Value) || slices.Contains(grants, dir) {
		return false
	}
	for _, g := range grants {
		if filepath.Dir(g.Value) == dir.Value && !w.includes(dir, g) {
			return false
		}
	}
	return true
}

// hideSecretsIn returns rules that hide the secrets which a grant of dir would expose. It looks only at the names
// directly in dir.
func (w writer) hideSecretsIn(dir string) []policy.Grant {
	var hide []policy.Grant
	entries, _ := os.ReadDir(dir) // if the user cannot list it, neither can the command
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if w.hints.NamesSecret(entry.Name()) && !w.view.Decide(path).Secret {
			hide = append(hide, policy.Grant{Key: policy.GrantHide, Value: path})
		}
	}
	return hide
}

// withoutRedundant sorts grants, and drops those that are empty, repeated, or included in another.
func (w writer) withoutRedundant(grants []policy.Grant) []policy.Grant {
	all := map[policy.Grant]bool{}
	for _, g := range grants {
		if g.Key != "" {
			all[g] = true
		}
	}
	var kept []policy.Grant
	for g := range all {
		if !w.isIncludedInAnother(g, all) {
			kept = append(kept, g)
		}
	}
	slices.SortFunc(kept, func(a, b policy.Grant) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
	})
	return kept
}

func (w writer) isIncludedInAnother(inner policy.Grant, all map[policy.Grant]bool) bool {
	for path := inner.Value; filepath.IsAbs(path) && path != "/"; path = filepath.Dir(path) {
		for _, key := range []policy.GrantKey{policy.GrantRead, policy.GrantWrite} {
			outer := policy.Grant{Key: key, Value: path}
			if outer != inner && all[outer] && w.includes(outer, inner) {
				return true
			}
		}
	}
	return false
}

// includes reports whether outer, a grant to read or write inner's path or a directory above it, gives what inner
// does. It does not if a rule between the two would still win, as the rule for the longest path always does.
func (w writer) includes(outer, inner policy.Grant) bool {
	bothWrite := inner.Key == policy.GrantWrite && outer.Key == policy.GrantWrite
	isStrongEnough := inner.Key == policy.GrantRead || bothWrite
	return isStrongEnough && hostfs.Within(outer.Value, w.view.Decide(inner.Value).Path)
}
