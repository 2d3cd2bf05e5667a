package loader

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A claim is one source's wish for a path.
type claim struct {
	policy.Rule
	effect effect
	rank   int
	// links lead from the path as it was written to the real one.
	links []hostfs.Link
	// optional is set for a grant that the user did not write, and that is
	// dropped without a word if anything is wrong with it.
	optional bool
	absent   bool
	// binds is set for a narrowing that also holds for a workspace beneath it.
	binds bool
}

// Ranks order the claims on one path; the highest has the last word.
const (
	rankBuiltin = iota
	rankWorkspace
	rankLayers                   // and upwards
	rankLast   = math.MaxInt - 1 // after every layer
	rankOwn    = math.MaxInt     // cordon's own files
)

// An effect says over which verdicts a claim prevails.
type effect uint8

const (
	decides  effect = iota // over any
	offers                 // only where no rule has spoken, or inside a private folder
	lends                  // a private folder or a cache, unless the path is writable or was hidden
	covers                 // a cache, unless the path was hidden
	protects               // only over writable: it can never open anything
	closes                 // hides, but only what is the host's
	replaces               // the host's file, unless it was hidden
	marks                  // keeps the name of what is hidden anyway
)

// over returns the rule that results from laying c over current, if c applies.
func (c *claim) over(current policy.Rule) (policy.Rule, bool) {
	unspoken := current == policy.DefaultRule || current.Access == policy.Private
	if c.absent && current.Access.ShowsHost() {
		return current, false // a mount point would have to be made on the host
	}
	if c.effect == lends && c.Access == policy.Private && current.Access == policy.Private {
		return c.Rule, current.Path != c.Path // which keeps its lifetime
	}
	switch c.effect {
	case offers:
		return c.Rule, unspoken
	case lends:
		return c.Rule, unspoken || current.Access == policy.ReadOnly
	case covers:
		return c.Rule, unspoken || current.Access != policy.Hidden
	case protects:
		// A policy that names git's config itself means all of it.
		return c.Rule, current.Access == policy.Writable || current.GitConfig && c.rank >= rankLayers
	case closes:
		return c.Rule, current.Access.ShowsHost()
	case replaces:
		return c.Rule, unspoken || current.Access.ShowsHost()
	case marks:
		// A private folder at this very path, such as $TMPDIR, stays the command's own.
		return c.Rule, current.Access == policy.Hidden || current.Access == policy.Private && current.Path != c.Path
	default:
		return c.Rule, true
	}
}

// strictness breaks a tie within one layer.
func (c *claim) strictness() int {
	if c.effect == offers || c.effect == lends || c.effect == covers {
		return 0
	}
	return 1 + slices.Index([]policy.Access{policy.Writable, policy.Socket, policy.Device, policy.Cached, policy.ReadOnly, policy.Replaced, policy.Private, policy.Processes, policy.Terminals, policy.Hidden}, c.Access)
}

// add makes the claim c on the path at.
func (r *resolver) add(at hostfs.Location, c claim, origin policy.Origin) {
	c.Path, c.links, c.Origin = at.Path, at.Links, origin
	c.absent = at.Err != nil
	c.IsDir = c.absent || at.Is(unix.S_IFDIR)
	r.claims = append(r.claims, c)
}

// narrow hides or protects a path, if it exists, and pins the way to it.
func (r *resolver) narrow(at hostfs.Location, c claim, origin policy.Origin) {
	if c.effect == protects {
		c.Access = policy.ReadOnly
	}
	r.pinLinks(at)
	if at.IsMissing() {
		if c.Path, c.Origin = at.Path, origin; c.effect == protects {
			r.vacant = append(r.vacant, c)
		}
		return
	}
	if at.Err != nil {
		// A command can close a folder with chmod in one run and open it in the
		// next. So what cannot be examined takes the whole folder with it.
		at, c.rank = r.Resolve(at.Reached), rankOwn
		if c.effect != protects {
			c.effect = closes
		}
	}
	at.Links = nil
	r.add(at, c, origin)
}

// isWritable reports whether path lies under a claim to write.
func (r *resolver) isWritable(path string) bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool { return c.Access == policy.Writable && hostfs.Within(path, c.Path) })
}

func (r *resolver) pinLinks(at hostfs.Location) {
	for _, link := range at.Links {
		r.pins = append(r.pins, link.Path)
	}
}

// settle turns the claims into rules. For a path the most specific claim wins,
// then the higher rank, then the stricter.
func (r *resolver) settle() {
	order := make([]*claim, len(r.claims))
	for i := range r.claims {
		order[i] = &r.claims[i]
	}
	slices.SortStableFunc(order, func(a, b *claim) int {
		if byPath := hostfs.ComparePaths(a.Path, b.Path); byPath != 0 {
			return byPath
		}
		return cmp.Or(cmp.Compare(a.rank, b.rank), a.strictness()-b.strictness())
	})

	spec := &r.spec
	spec.Rules = append(make([]policy.Rule, 0, len(order)+1), policy.DefaultRule)
	for _, c := range order {
		if c.rank == rankOwn {
			spec.Reserved = append(spec.Reserved, c.Path)
		}
		rule, applies := c.over(spec.Decide(c.Path))
		switch last := &spec.Rules[len(spec.Rules)-1]; {
		case !applies:
		case last.Path == c.Path:
			*last = rule
		default:
			spec.Rules = append(spec.Rules, rule)
		}
	}
	for _, c := range r.vacant {
		if spec.Decide(c.Path).Access == policy.Writable && !slices.ContainsFunc(spec.Absent, func(known policy.Rule) bool { return known.Path == c.Path }) {
			spec.Absent = append(spec.Absent, c.Rule)
		}
	}
	spec.GitDirs = slices.DeleteFunc(spec.GitDirs, func(dir string) bool { return spec.Decide(dir).Access != policy.Writable })
	// A hook that a command can write would vouch for itself.
	spec.GitHooks = slices.DeleteFunc(spec.GitHooks, func(dir string) bool { return spec.Decide(r.Resolve(dir).Path).Access == policy.Writable })
	r.settleLinks()
	r.settlePins()
	r.settleWorktrees()
}

// settleLinks keeps the symlinks that lead to something visible and would
// otherwise be missing.
func (r *resolver) settleLinks() {
	links := slices.Concat(policy.DeviceLinks, r.pwdLinks())
	for i := range r.claims {
		c := &r.claims[i]
		if len(c.links) == 0 {
			continue
		}
		if rule := r.spec.Decide(c.Path); rule.Access != policy.Hidden || rule.Closed {
			links = append(links, c.links...)
		}
	}
	slices.SortStableFunc(links, func(a, b hostfs.Link) int { return hostfs.ComparePaths(a.Path, b.Path) })
	links = slices.CompactFunc(links, func(a, b hostfs.Link) bool { return a.Path == b.Path })
	r.spec.Links = slices.DeleteFunc(links, func(link hostfs.Link) bool {
		rule := r.spec.Decide(link.Path)
		return rule.Path == link.Path || rule.Access != policy.Hidden && rule.Access != policy.Private
	})
}

// settlePins lists everything that a command could rename to take a narrowed
// path out from under its rule.
func (r *resolver) settlePins() {
	spec := &r.spec
	movable := func(path string) bool {
		return path != "/" && spec.Decide(path).Access == policy.Writable && spec.Decide(filepath.Dir(path)).Access == policy.Writable
	}
	for _, rule := range spec.Rules {
		if rule.Access != policy.Writable {
			r.pins = append(r.pins, filepath.Dir(rule.Path))
		}
	}
	for _, path := range r.pins {
		for ; movable(path); path = filepath.Dir(path) {
			spec.Unmovable = append(spec.Unmovable, path)
		}
	}
	slices.SortFunc(spec.Unmovable, hostfs.ComparePaths)
	spec.Unmovable = slices.Compact(spec.Unmovable)
}
