package allow

import (
	"path/filepath"
	"slices"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// An Entry is a stored grant as "cordon allow --list" shows it. Users rely on its JSON.
type Entry struct {
	Key   policy.GrantKey `json:"key"`
	Value string          `json:"value"`
	// Flag is the grant in words for a shell.
	Flag string `json:"flag"`
	// Scope is "project", "user" or "conversation".
	Scope        string     `json:"scope"`
	Conversation string     `json:"conversation,omitempty"`
	Expires      *time.Time `json:"expires"`
	// Unused says why the grant gives nothing at present, if that is known.
	Unused string `json:"unused,omitempty"`
}

// Cells returns the entry as a row of a table.
func (e *Entry) Cells() []string {
	whom := e.Scope
	if e.Conversation != "" {
		whom += " " + e.Conversation
	}
	if e.Expires != nil {
		whom += until(*e.Expires)
	}
	if e.Unused != "" {
		whom += "; not in force: " + e.Unused
	}
	return []string{e.Flag, whom}
}

// List returns the user's grants, the project's, and those of the project's conversations. It works even if the policy
// is broken. The notes tell of files that cannot be read.
func List(request loader.Request) (entries []*Entry, notes []string, err error) {
	// A sketch passes over a mistake in --root, and would be that of another project.
	if _, err := loader.FindProject(request); err != nil {
		return nil, nil, err
	}
	spec, err := loader.Sketch(request)
	if err != nil {
		return nil, nil, err
	}
	listing := grants.Of(spec).ReadAll()
	if len(listing.Unlisted) > 0 {
		return nil, nil, listing.Unlisted[0]
	}
	loaded, _ := loader.Load(request) // Without a valid policy, less is known about each grant.
	for _, g := range listing.Grants {
		entry := &Entry{
			Key: g.Key, Value: g.Value, Flag: config.StoredFlag(g.Grant, spec.Home),
			Scope: g.Scope.String(), Conversation: g.Conversation, Unused: whyUnused(g, loaded),
		}
		if !g.Expires.IsZero() {
			entry.Expires = &g.Expires
		}
		entries = append(entries, entry)
	}
	return entries, listing.Notes(spec.Home), nil
}

// whyUnused says why a stored grant gives nothing, or returns "". spec is nil if the policy cannot be loaded.
func whyUnused(g grants.Stored, spec *policy.Spec) string {
	isApplied := func(applied policy.AppliedGrant) bool { return applied.Grant == g.Grant }
	switch {
	case g.Key.TakesPath() && !hostfs.Exists(g.Value):
		return "the path has gone"
	case g.Key.TakesPath() && hostfs.RealPath(g.Value) != g.Value:
		return "a symlink lies on its way"
	case spec == nil || g.Scope == grants.ForConversation:
		return ""
	case spec.TakesGrants && !slices.ContainsFunc(spec.Grants, isApplied):
		return "it does not fit the policy; cordon explain says why"
	}
	return whyOverruled(g.Grant, spec)
}

// Remove removes the grants that a wish names: the user's, or else those of the project and of its conversations.
// It works even if the policy is broken or a path has gone. It removes none unless all are stored.
func Remove(request loader.Request, wish Wish) (lines []string, err error) {
	spec, err := loader.Sketch(request)
	if err != nil {
		return nil, err
	}
	wanted, _, err := named(request, wish.Flags)
	if err != nil {
		return nil, err
	}
	if len(wanted) == 0 {
		return nil, policy.Mistake(policy.Origin{}, "no path matches that", "see: cordon allow --list")
	}
	store := grants.Of(spec)
	var removing, staying []grants.Stored
	for _, g := range store.ReadAll().Grants {
		if !slices.ContainsFunc(wanted, func(named grants.Stored) bool { return names(named, g) }) {
			continue
		}
		if wish.ForUser == (g.Scope == grants.ForUser) {
			removing = append(removing, g)
		} else {
			staying = append(staying, g)
		}
	}
	if err := checkAllStored(wanted, removing, staying, spec); err != nil {
		return nil, err
	}

	for _, g := range removing {
		if _, err := store.Delete(g); err != nil {
			return lines, err
		}
		whom := forWhom(g.Scope, spec)
		if g.Scope == grants.ForConversation {
			whom = "for the conversation " + g.Conversation
		}
		lines = append(lines, "removed "+config.StoredFlag(g.Grant, spec.Home)+" "+whom)
	}
	for _, g := range staying {
		lines = append(lines, "another grant still allows it; to remove that too: "+removal(g, spec))
	}
	if slices.ContainsFunc(removing, func(g grants.Stored) bool { return !reachesRunningCommands(g) }) {
		lines = append(lines, needsNewStart)
	}
	return lines, nil
}

// names reports whether what the user has typed names a stored grant. A path also does so as it is written, because a
// symlink may have come or gone since the grant was stored.
func names(typed, stored grants.Stored) bool {
	if !typed.Key.TakesPath() || typed.Key != stored.Key {
		return grants.Subject(typed.Grant) == grants.Subject(stored.Grant)
	}
	spellings := []string{stored.Value, filepath.Clean(stored.Via)}
	if typed.Via != "" && slices.Contains(spellings, filepath.Clean(typed.Via)) {
		return true
	}
	return slices.Contains(spellings, typed.Value)
}

// checkAllStored fails for a grant that is not among those to remove. Passing over it would leave the user believing
// that something is closed.
func checkAllStored(wanted, removing, inOtherScopes []grants.Stored, spec *policy.Spec) error {
	for _, typed := range wanted {
		isNamed := func(stored grants.Stored) bool { return names(typed, stored) }
		if slices.ContainsFunc(removing, isNamed) {
			continue
		}
		cause := "there is no grant " + config.StoredFlag(typed.WithoutValue(), spec.Home)
		if i := slices.IndexFunc(inOtherScopes, isNamed); i >= 0 {
			other := inOtherScopes[i]
			return policy.Mistake(policy.Origin{}, cause+" in this scope",
				"there is one "+forWhom(other.Scope, spec)+"; to remove that: "+removal(other, spec))
		}
		return policy.Mistake(policy.Origin{}, cause, "see: cordon allow --list")
	}
	return nil
}
