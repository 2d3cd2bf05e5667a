package gitrules

import (
	"slices"
	"sync"
	"time"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hooktools"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// The user may install hooks, or allow a command's installation of them, while a run goes on. A whole agent is one run,
// so what those hooks use must not stay writable until the next one.

// freshness is how long a look at a checkout's hooks is good for. It keeps their cost away from most system calls.
const freshness = 100 * time.Millisecond

// A followed is a checkout whose hooks are looked at again whenever a command changes a file in it.
type followed struct {
	checkout, commonDir string
	// governs is the [policy.Rule.Governs] of what its hooks use.
	governs string
	// used has the real paths that were found at lookedAt.
	used     []string
	lookedAt time.Time
}

type follower struct {
	home      string
	mu        sync.Mutex
	checkouts []followed
}

// followHooks sets Spec.HookUsing. It needs the merged rules.
func (r *Rules) followHooks() {
	isGranted := func(path string) bool {
		rule := r.Spec.Decide(path)
		return rule.Path == path && rule.Access == policy.Writable
	}
	// A command that may install hooks by itself must be able to finish that.
	checkouts := slices.DeleteFunc(r.followed, func(c followed) bool {
		return isGranted(hostfs.Join(c.commonDir, "config")) || isGranted(hostfs.Join(c.commonDir, gitrepo.HooksDir))
	})
	if len(checkouts) == 0 || !r.hasGuard() {
		return
	}
	now := time.Now()
	for i := range checkouts {
		c := &checkouts[i]
		c.lookedAt = now
		if !r.ContainsProject(c.checkout) {
			c.governs = c.checkout
		}
	}
	r.Spec.HookUsing = (&follower{home: r.HomeName, checkouts: checkouts}).protection
}

func (f *follower) protection(path string) (policy.Rule, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.checkouts {
		c := &f.checkouts[i]
		if !hostfs.Within(path, c.checkout) {
			continue
		}
		if time.Since(c.lookedAt) > freshness {
			c.look(f.home)
		}
		for _, used := range c.used {
			if hostfs.Within(path, used) {
				origin := policy.Origin{Source: "a repository's hooks or config lead to it"}
				return policy.Rule{Path: used, Governs: c.governs, Origin: origin}, true
			}
		}
	}
	return policy.Rule{}, false
}

func (c *followed) look(home string) {
	resolver := hostfs.NewResolver(0)
	tools := hooktools.Checkout{Path: c.checkout, GitDir: c.commonDir, Home: home, Resolver: resolver}
	c.used = c.used[:0]
	for _, use := range tools.Installed() {
		if path := resolver.Resolve(use.Path).Path; !use.IsPattern && !hostfs.Within(c.checkout, path) {
			c.used = append(c.used, path)
		}
	}
	slices.SortFunc(c.used, hostfs.ComparePaths) // A directory has to come before what is in it.
	c.lookedAt = time.Now()
}
