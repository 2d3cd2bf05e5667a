package logview

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// storedGrants has the grants of each project that has been looked up so far, by its directory.
type storedGrants map[string][]grants.Stored

// allow reports whether a grant is stored that gives what a run was refused.
func (s storedGrants) allow(d event.Denial, run *audit.Start, here *policy.Spec) bool {
	if d.Kind == event.KindCommand || d.Reason == event.ReasonHeld {
		return false
	}
	view := &policy.View{Spec: policy.Spec{Home: here.Home, Dir: run.Dir}}
	return slices.ContainsFunc(s.of(run, here), func(g grants.Stored) bool {
		if g.Scope == grants.ForConversation && g.Conversation != run.Session {
			return false
		}
		// A fix has one spelling for each grant.
		return config.FlagFor(g.Grant, view) == d.Fix || !hadPath(run, g.Grant) && isWider(g.Grant, d)
	})
}

func (s storedGrants) of(run *audit.Start, here *policy.Spec) []grants.Stored {
	dir := cmp.Or(run.Workspace, run.Dir)
	if _, isKnown := s[dir]; !isKnown {
		s[dir] = readGrants(dir, run.IsRootNamed, here)
	}
	return s[dir]
}

// readGrants returns nothing for a project that cannot be found, whose refusals then keep their advice.
func readGrants(dir string, isRootNamed bool, here *policy.Spec) []grants.Stored {
	if dir == cmp.Or(here.Workspace, here.Dir) {
		return grants.Of(here).ReadAll().Grants
	}
	there, err := loader.Sketch(loader.Request{Dir: dir, Environ: os.Environ()})
	// Without its --root, a directory may belong to another project.
	if err != nil || isRootNamed && there.Workspace != dir {
		return nil
	}
	return grants.Of(there).ReadAll().Grants
}

// isStillHeld reports whether a change at path waits for the user, in whichever project. In doubt it does.
func isStillHeld(path string, here *policy.Spec) bool {
	return slices.ContainsFunc(held.All(here), func(s held.Store) bool { return s.MayHold(path) })
}

// hadPath reports whether a run was refused in spite of the grant of a path, which then is no answer to the refusal.
func hadPath(run *audit.Start, g policy.Grant) bool {
	isSame := func(had audit.Grant) bool { return had.Key == g.Key && had.Value == g.Value }
	return g.Key.TakesPath() && slices.ContainsFunc(run.Grants, isSame)
}

// isWider reports whether a grant of a directory, or of many hosts, takes in the target of a denial.
func isWider(g policy.Grant, d event.Denial) bool {
	switch g.Key {
	case policy.GrantRead, policy.GrantWrite:
		// For any other reason the target has a rule of its own, which prevails over that of a directory above it.
		isUnruled := d.Reason == event.ReasonHidden || d.Reason == event.ReasonUnsaved || d.Reason == event.ReasonPrivate
		isStrongEnough := d.Kind == event.KindRead || d.Kind == event.KindWrite && g.Key == policy.GrantWrite
		return isUnruled && isStrongEnough && hostfs.Within(d.Target, g.Value)
	case policy.GrantNet:
		host, isHost := strings.CutPrefix(d.Fix, "--net ")
		to, hostErr := policy.ParseDestination(host, policy.PortHTTPS)
		rule, ruleErr := policy.ParseHostRule(g.Value, policy.Origin{})
		if !isHost || hostErr != nil || ruleErr != nil || d.Reason != event.ReasonClosed {
			return false
		}
		network := policy.Network{Allow: []policy.HostRule{rule}}
		return network.Decide(to).Allowed()
	default:
		return false
	}
}
