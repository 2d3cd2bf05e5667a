package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Digest returns a hash of what the Spec allows. The log records it, so the text that is hashed must stay the same
// from one version of cordon to the next. Variables count only by name, because a value may be a secret.
func (s *Spec) Digest() string {
	text := make([]byte, 0, 4096)
	for _, rule := range s.Rules {
		if rule.Closed {
			continue // Hidden worktrees come and go without changing what is allowed.
		}
		text = append(text, rule.Path...)
		text = append(text, 0, byte(rule.Access))
	}
	for _, v := range s.Env {
		text = append(text, v.Name...)
		text = append(text, 0)
	}
	for _, resource := range Resources {
		limit := s.Limits[resource]
		text = fmt.Appendf(text, "%d %t ", limit.Amount, limit.Auto)
	}
	text = fmt.Appendf(text, "%t %t", s.NoPtrace, s.Tripwires)
	if s.Review || !s.Commands.IsEmpty() {
		text = fmt.Appendf(text, " %t %v", s.Review, s.Commands)
	}
	text = fmt.Appendf(text, "\x00%d %d%s", s.Timeout, s.Watch, s.Network.digest())
	return "sha256:" + hexSum(text)
}

// LoopbackKey tells which runs of a session share a loopback: those whose keys are equal. A command can use the
// gateway of any run that it shares one with, so a run that takes no grants is kept apart from those that do.
func (s *Spec) LoopbackKey() string {
	if s.TakesGrants {
		return s.Network.Key()
	}
	return hexSum([]byte("without grants " + s.Network.Key()))
}

// Key returns a hash of the network's rules, or "" if they allow no connections. It leaves the stored grants out,
// so that making or removing one does not part a session's next command from the servers of its earlier ones.
func (n *Network) Key() string { return n.WithoutGrants().digest() }

// digest returns a hash of the network's rules, whatever their order and origin, or "" if it allows no connections.
func (n *Network) digest() string {
	if !n.HasConnections() {
		return ""
	}
	var lines []string
	for _, rule := range n.Allow {
		lines = append(lines, "allow "+rule.String())
	}
	for _, rule := range n.Deny {
		lines = append(lines, "deny "+rule.String())
	}
	for _, rule := range n.Publish {
		lines = append(lines, fmt.Sprint("publish ", rule.Port))
	}
	for _, c := range n.Credentials {
		lines = append(lines, fmt.Sprintf("credential %q %q %q %q %q %q %q",
			c.Env, c.From.Variable, c.From.File, c.From.Command.Argv, c.Hosts, c.Methods, c.Paths))
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	return hexSum([]byte(strings.Join(lines, "\n")))
}

func hexSum(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
