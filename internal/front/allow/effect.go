package allow

import (
	"slices"
	"strconv"

	"cordon/internal/base/policy"
)

// whyOverruled says why a grant gives nothing in the policy that has it, or returns "".
func whyOverruled(g policy.Grant, spec *policy.Spec) string {
	if !spec.TakesGrants {
		return "the strict policy takes no grants"
	}
	switch g.Key {
	case policy.GrantNet:
		rule, _ := policy.ParseHostRule(g.Value, policy.Origin{}) // The loader has checked it.
		return whyDenied(rule, spec)
	case policy.GrantHostPort:
		port, _ := policy.ParsePort(g.Value) // The loader has checked it.
		return whyDenied(policy.PortRule{Port: port}.HostRule(policy.Loopbacks()[0]), spec)
	case policy.GrantRead, policy.GrantSocket:
		if rule := spec.Decide(g.Value); !rule.Access.ShowsHost() {
			return "a rule that no grant overrules hides it (" + rule.Origin.String() + ")"
		}
	case policy.GrantWrite:
		if rule := spec.Decide(g.Value); rule.Access != policy.Writable {
			return "a rule that no grant overrules protects it (" + rule.Origin.String() + ")"
		}
	default: // The other keys have no rule that always wins.
	}
	return ""
}

func whyDenied(rule policy.HostRule, spec *policy.Spec) string {
	i := slices.IndexFunc(spec.Network.Deny, rule.IsDeniedBy)
	if i < 0 {
		return ""
	}
	deny := spec.Network.Deny[i]
	return "net.deny has " + deny.String() + " (" + deny.Origin.Place() + "), and always wins"
}

// aboutLoopback says what --net does with a loopback address, which is less than people expect. Otherwise it is "".
func aboutLoopback(g policy.Grant) string {
	rule, err := policy.ParseHostRule(g.Value, policy.Origin{})
	if g.Key != policy.GrantNet || err != nil || !rule.IsLoopback() {
		return ""
	}
	port := "PORT"
	if rule.Port() != 0 {
		port = strconv.Itoa(int(rule.Port()))
	}
	return "this lets an allowed host name lead to that address, but the command has a loopback of its own; " +
		"for a port on the host's, use: cordon allow --host-port " + port
}
