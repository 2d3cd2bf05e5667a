package candidate

import (
	"cmp"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Merge decides between the candidates, and sets Rules, Reserved, Absent, ProtectedLinks, Links and Unmovable in spec.
// moreLinks are further symlinks that the command is to find, beside those that lead to what is granted.
func (s *Set) Merge(spec *policy.Spec, moreLinks []hostfs.Link) {
	s.mergeRules(spec)
	spec.Absent = changeable(spec, s.absent)
	spec.ProtectedLinks = changeable(spec, s.links)
	spec.Links = s.linksToRecreate(spec, moreLinks)
	spec.Unmovable = s.unmovable(spec)
}

// comparePrecedence sorts a candidate after those over which it can prevail.
func comparePrecedence(a, b *Candidate) int {
	if byPath := hostfs.ComparePaths(a.Path, b.Path); byPath != 0 {
		return byPath
	}
	if byRank := cmp.Compare(a.Rank, b.Rank); byRank != 0 {
		return byRank
	}
	return cmp.Compare(a.strictness(), b.strictness())
}

// mergeRules lays each candidate over the rules so far, from the lowest precedence to the highest.
func (s *Set) mergeRules(spec *policy.Spec) {
	sorted := make([]*Candidate, len(s.All))
	for i := range s.All {
		sorted[i] = &s.All[i]
	}
	slices.SortStableFunc(sorted, comparePrecedence)

	spec.Reserved = nil
	spec.Rules = make([]policy.Rule, 0, len(sorted)+1)
	spec.Rules = append(spec.Rules, policy.DefaultRule)
	for _, c := range sorted {
		if c.Rank == RankReserved {
			spec.Reserved = append(spec.Reserved, c.Path)
		}
		if current := spec.Decide(c.Path); !c.prevailsOver(current) {
			if c.Applies == IfWritable && current.Governs != "" {
				// The rule that is there already has to do for this candidate too.
				i := slices.IndexFunc(spec.Rules, func(rule policy.Rule) bool { return rule.Path == current.Path })
				spec.Rules[i].Governs = governedByBoth(current.Governs, c.Governs)
			}
			continue
		}
		// The rules stay sorted, and an earlier one for the same path can only be the last.
		switch last := &spec.Rules[len(spec.Rules)-1]; {
		case last.Path != c.Path:
			spec.Rules = append(spec.Rules, c.Rule)
		case c.Applies == IfWritable && last.Masking != nil:
			// Protecting a masked config must not reveal it.
			last.GitConfig = last.GitConfig && c.Rank < RankFirstLayer
			last.Holds, last.Governs = false, ""
		default:
			*last = c.Rule
		}
	}
}

// changeable returns those of rules whose paths the command could otherwise change, with one rule for each path.
func changeable(spec *policy.Spec, rules []policy.Rule) []policy.Rule {
	var kept []policy.Rule
	indexOf := make(map[string]int, len(rules))
	for _, rule := range rules {
		above := spec.Decide(rule.Path)
		refusesWhatIsHeld := above.Holds && !rule.Holds
		if above.Access != policy.Writable && !refusesWhatIsHeld {
			continue
		}
		i, isListed := indexOf[rule.Path]
		switch {
		case !isListed:
			indexOf[rule.Path] = len(kept)
			kept = append(kept, rule)
		case kept[i].Holds && !rule.Holds:
			kept[i] = rule
		default:
			kept[i].Governs = governedByBoth(kept[i].Governs, rule.Governs)
		}
	}
	return kept
}

// governedByBoth returns the [policy.Rule.Governs] of a path that is protected for the sake of two directories.
func governedByBoth(a, b string) string {
	switch {
	case a == "" || b == "":
		return ""
	case hostfs.Within(a, b):
		return b
	case hostfs.Within(b, a):
		return a
	}
	return ""
}

// linksToRecreate returns the symlinks that lead to something visible, and that the command would not otherwise find.
func (s *Set) linksToRecreate(spec *policy.Spec, moreLinks []hostfs.Link) []hostfs.Link {
	links := slices.Concat(policy.DeviceLinks, moreLinks)
	for i := range s.All {
		c := &s.All[i]
		if len(c.Links) == 0 {
			continue
		}
		if target := spec.Decide(c.Path); target.Access != policy.Hidden || target.Closed {
			links = append(links, c.Links...)
		}
	}
	slices.SortStableFunc(links, func(a, b hostfs.Link) int { return hostfs.ComparePaths(a.Path, b.Path) })
	links = slices.CompactFunc(links, func(a, b hostfs.Link) bool { return a.Path == b.Path })

	return slices.DeleteFunc(links, func(link hostfs.Link) bool {
		rule := spec.Decide(link.Path)
		hasOwnRule := rule.Path == link.Path
		wouldBeMissing := rule.Access == policy.Hidden || rule.Access == policy.Private
		return hasOwnRule || !wouldBeMissing
	})
}

// unmovable returns every path that a command could rename in order to move a hidden or protected file out from under
// its rule, or to move what was passed to [Set.KeepInPlace].
func (s *Set) unmovable(spec *policy.Spec) []string {
	isWritable := func(path string) bool { return spec.Decide(path).Access == policy.Writable }
	canBeRenamed := func(path string) bool { return path != "/" && isWritable(path) && isWritable(filepath.Dir(path)) }

	starts := slices.Clone(s.keptInPlace)
	for _, rule := range spec.Rules {
		if rule.Access != policy.Writable {
			starts = append(starts, filepath.Dir(rule.Path))
		}
	}
	var paths []string
	for _, path := range starts {
		for canBeRenamed(path) {
			paths = append(paths, path)
			path = filepath.Dir(path)
		}
	}
	slices.SortFunc(paths, hostfs.ComparePaths)
	return slices.Compact(paths)
}
