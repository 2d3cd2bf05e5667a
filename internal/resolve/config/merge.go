package config

import (
	"slices"

	"cordon/internal/base/policy"
	"cordon/policies"
)

// Merged holds what a stack of layers says about the keys that do not depend on the disk.
// Most of them go straight into the Spec. The loader finishes those of the session, which depend on the agent.
type Merged struct {
	*policy.Spec
	SessionName string
	Ephemeral   bool
	// PerConversation gives each of an agent's conversations its own session, whatever SessionName says.
	PerConversation bool
	// ReviewOrigin is the last setting of session.review that was applied.
	ReviewOrigin policy.Origin
}

// Merge applies the defaults to spec, and then each key that has a set function, from the lowest layer up.
// A timeout that spec already has counts as the default. Each layer remembers what was ignored of it.
func Merge(spec *policy.Spec, layers []*Layer) (*Merged, error) {
	spec.Tier, spec.Watch, spec.Log = policy.TierAuto, policy.WatchFull, true
	spec.Limits = map[policy.Resource]policy.Limit{}
	m := &Merged{Spec: spec, SessionName: policy.DefaultSession}

	defaults, err := builtinDocument(policy.DefaultPolicyFile, policies.Base.Limits)
	if err != nil {
		return nil, err
	}
	m.apply(&Layer{Document: defaults})
	for _, l := range layers {
		m.apply(l)
	}
	return m, nil
}

func (m *Merged) apply(l *Layer) {
	for i := range keys {
		k := &keys[i]
		if k.set == nil {
			continue
		}
		// Entries is empty for a key that this layer must ignore.
		for _, e := range l.Entries(k.name) {
			if !l.NarrowsOnly || k.untrusted == keep {
				k.set(m, e)
			} else if ignored := k.narrow(m, e); ignored {
				l.Ignore(e)
			}
		}
	}
}

// CheckSession refuses a layer that both names its session and asks for an ephemeral one.
func CheckSession(layers []*Layer) error {
	for _, l := range layers {
		for _, e := range l.entries[keyEphemeral] {
			if e.on && len(l.entries[KeySession]) > 0 {
				return policy.Mistake(e.Origin, "an ephemeral session has no name", "ask for one or the other")
			}
		}
	}
	return nil
}

func setSessionName(m *Merged, e Entry) {
	m.SessionName, m.Ephemeral = e.Value, false
	if e.Origin.IsFlag() {
		m.PerConversation = false // Only --session overrules session.per_conversation.
	}
}

func setTier(m *Merged, e Entry) { m.Tier, m.TierOrigin = policy.Tier(e.Value), e.Origin }

// narrowTier lets an untrusted file require the strongest tier, and no other.
func narrowTier(m *Merged, e Entry) (ignored bool) {
	tier := policy.Tier(e.Value)
	if tier.Traits().IsStrongest {
		setTier(m, e)
	}
	return tier != m.Tier
}

func setAsk(m *Merged, e Entry) { m.Ask = e.on }

// narrowAsk lets an untrusted file switch the question off, and never on.
func narrowAsk(m *Merged, e Entry) (ignored bool) {
	m.Ask = m.Ask && e.on
	return e.on != m.Ask
}

func setTimeout(m *Merged, e Entry) { m.Timeout, m.TimeoutOrigin = e.duration, e.Origin }

// narrowTimeout lets an untrusted file shorten the timeout. Zero stands for no timeout.
func narrowTimeout(m *Merged, e Entry) (ignored bool) {
	if e.duration != 0 && (m.Timeout == 0 || e.duration < m.Timeout) {
		setTimeout(m, e)
	}
	return e.duration != m.Timeout
}

// lowerLimit returns current with as much of wanted as is stricter. It reports whether the rest would have raised it.
func lowerLimit(current, wanted policy.Limit) (lowered policy.Limit, ignored bool) {
	switch {
	case wanted.Auto:
		// Alone, "auto" would also have removed the fixed amount.
		current.Auto, current.AutoOrigin = true, wanted.AutoOrigin
		return current, current.Amount != 0
	case wanted.Amount == 0:
		return current, current.Amount != 0 || current.Auto
	case current.Amount == 0 || wanted.Amount < current.Amount:
		// Auto stays as it is, because the amount may be more than the machine has.
		current.Amount, current.Origin = wanted.Amount, wanted.Origin
		return current, false
	}
	return current, wanted.Amount != current.Amount
}

// withPort adds a port to a list, in the place of any earlier rule for the same port. A stored grant leaves that
// rule where it is, because the port must stay open when the grant is removed.
func withPort(rules []policy.PortRule, e Entry) []policy.PortRule {
	isSamePort := func(rule policy.PortRule) bool { return rule.Port == e.port }
	if e.Origin.IsGrant() && slices.ContainsFunc(rules, isSamePort) {
		return rules
	}
	rules = slices.DeleteFunc(rules, isSamePort)
	return append(rules, policy.PortRule{Port: e.port, Origin: e.Origin})
}

func denyCommand(m *Merged, e Entry) {
	m.Commands.Deny = append(m.Commands.Deny, policy.CommandRule{Pattern: e.Value, Origin: e.Origin})
}
