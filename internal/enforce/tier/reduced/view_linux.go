package reduced

import (
	"fmt"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/relocate"
)

// adapt changes view to what Landlock alone can give. Landlock cannot hide a path inside a writable directory,
// so adapt fails for such a rule. The secret files that cordon has found are the exception: they stay readable,
// and the result lists the guarantee hidden_in_workspace as not enforced.
func adapt(view *policy.View, to *policy.Relocation) error {
	relocate.DropMaskedCopies(view)
	relocate.Environment(view, to, policy.TierReduced, nil)
	asked := &policy.Spec{Rules: slices.Clone(view.Rules)}
	for i, rule := range asked.Rules {
		writableDir := asked.OuterWritable(rule.Path)
		switch {
		case relocate.HostFilesWillDo(asked, rule):
			rule = relocate.AsReadOnly(rule)
		case rule.Found && asked.Decide(filepath.Dir(rule.Path)).Access.ShowsHost():
			rule = policy.Rule{
				Path: rule.Path, Access: policy.ReadOnly, IsDir: rule.IsDir,
				Found: true, Secret: rule.Secret, Origin: rule.Origin,
			}
		case rule.Access == policy.Processes:
			rule.Access = policy.ReadOnly // It is the host's own /proc.
		case rule.Access.ShowsHost() && rule.Access != policy.Cached:
			// Landlock can give this as it is.
		case writableDir != "":
			cause := fmt.Sprintf("the reduced tier cannot hide %s inside %s, which is writable",
				hostfs.Shorten(rule.Path, view.Home), hostfs.Shorten(writableDir, view.Home))
			return policy.Mistake(rule.Origin, cause, "the full tier can do that; cordon doctor says how to get it")
		default:
			rule.Access, rule.Content = policy.Hidden, ""
		}
		view.Rules[i] = rule
	}
	relocate.AddRules(view, to)
	return nil
}

const needsSupervisor = "it needs a seccomp listener, which a sandbox around cordon or WSL2 may hold, " +
	"and for paths the full watch"

// checkWithoutSupervisor fails if the user has written a rule that only the supervisor could keep, and it cannot.
// It needs a seccomp listener to open the network, and the full watch too to keep a path in a writable tree read-only.
func checkWithoutSupervisor(view *policy.View, hasListener bool) error {
	if rules := rulesForTheGuard(view); len(rules) > 0 && (!hasListener || view.Watch < policy.WatchFull) {
		return cannotKeepReadOnly(rules[0], view.Home)
	}
	// A stored grant applies to every command, most of which have no use for it. So that only goes without effect.
	if !hasListener && view.Network.WithoutGrants().HasConnections() {
		return policy.Mistake(policy.Origin{}, "the reduced tier cannot open the network here", needsSupervisor)
	}
	return nil
}

// rulesForTheGuard returns the user's rules that keep a path in a writable tree read-only, which Landlock cannot do.
func rulesForTheGuard(view *policy.View) (rules []policy.Rule) {
	for _, rule := range slices.Concat(view.Rules, view.Absent) {
		if rule.Origin.IsUsers() && rule.Access == policy.ReadOnly && view.OuterWritable(rule.Path) != "" {
			rules = append(rules, rule)
		}
	}
	return rules
}

func cannotKeepReadOnly(rule policy.Rule, home string) error {
	cause := "the reduced tier cannot keep " + hostfs.Shorten(rule.Path, home) + " read-only here"
	return policy.Mistake(rule.Origin, cause, needsSupervisor)
}
