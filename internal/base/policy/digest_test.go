package policy

import (
	"slices"
	"testing"
	"time"
)

// fullSpec sets every field that the digest covers.
func fullSpec(t *testing.T) *Spec {
	t.Helper()
	spec := typicalSpec()
	spec.Env = []Variable{{Name: "TOKEN", Value: "dummy"}}
	spec.Limits = map[Resource]Limit{Memory: {Amount: 1 << 30}, Disk: {Auto: true}}
	spec.Timeout, spec.Watch, spec.NoPtrace = time.Minute, WatchFull, true
	origin := Origin{Source: "policy.toml", Line: 3, Key: "commands.deny"}
	spec.Commands = Commands{
		Allow: []CommandList{{Patterns: []string{"git *", "ls"}, Origin: origin}},
		Deny:  []CommandRule{{Pattern: "git push *", Origin: origin}},
	}
	spec.Network = Network{
		Allow:       hostRules(t, "*.example.com 10.0.0.0/8:22"),
		Deny:        hostRules(t, "bad.example.com"),
		Publish:     []PortRule{{Port: 3000}},
		Credentials: []Credential{{Env: "TOKEN", From: SecretSource{File: "/token"}, Hosts: hostRules(t, "a.example")}},
	}
	return spec
}

func TestTheDigestIsTheOneThatLogsHoldAlready(t *testing.T) {
	const want = "sha256:038c5250b239195bdc804630ae1273dfce17bdf4afa2a5ee807a3e3cb7a10ff4"
	if got := fullSpec(t).Digest(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheDigestChangesOnlyWithWhatIsAllowed(t *testing.T) {
	before := fullSpec(t).Digest()
	matters := map[string]func(*Spec){
		"an access":    func(s *Spec) { s.Rules[1].Access = Writable },
		"a variable":   func(s *Spec) { s.Env[0].Name = "OTHER" },
		"a limit":      func(s *Spec) { delete(s.Limits, Disk) },
		"the timeout":  func(s *Spec) { s.Timeout = 0 },
		"a command":    func(s *Spec) { s.Commands.Deny = nil },
		"a host":       func(s *Spec) { s.Network.Deny = nil },
		"a credential": func(s *Spec) { s.Network.Credentials[0].Methods = []string{"GET"} },
	}
	for name, change := range matters {
		spec := fullSpec(t)
		change(spec)
		if spec.Digest() == before {
			t.Errorf("%s does not change the digest", name)
		}
	}

	spec := fullSpec(t)
	spec.Env[0].Value = "another"
	spec.Network.Credentials[0].Placeholder = "another"
	spec.Rules = slices.DeleteFunc(spec.Rules, func(rule Rule) bool { return rule.Closed })
	slices.Reverse(spec.Network.Allow)
	if spec.Digest() != before {
		t.Error("a value, a placeholder, a hidden worktree or the order of hosts changes the digest")
	}
}

func TestGrantsChangeTheDigestButNotTheLoopback(t *testing.T) {
	rule, err := ParseHostRule("a.test", Origin{Kind: FromGrant})
	if err != nil {
		t.Fatal(err)
	}
	ports := []PortRule{{Port: 3000, Origin: rule.Origin}}
	plain, strict := Spec{TakesGrants: true}, Spec{}
	granted := Spec{TakesGrants: true, Network: Network{Allow: []HostRule{rule}, Publish: ports}}
	if plain.LoopbackKey() != granted.LoopbackKey() || plain.LoopbackKey() == strict.LoopbackKey() {
		t.Errorf("the keys are %q, %q and %q", plain.LoopbackKey(), granted.LoopbackKey(), strict.LoopbackKey())
	}
	if plain.Digest() == granted.Digest() {
		t.Error("the digest leaves the grants out")
	}
}
