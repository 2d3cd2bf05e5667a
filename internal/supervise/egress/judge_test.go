package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

// A testGateway is a gateway that has not been opened, and whose DNS is a table.
type testGateway struct {
	*Gateway
	// lookedUp lists the names that the gateway has asked the host's resolver for.
	lookedUp []string
}

var testDNS = map[string]string{
	"api.example.com":      "203.0.113.1",
	"other.example.com":    "203.0.113.1",
	"intranet.example.com": "10.0.0.1",
	"a.example.org":        "203.0.113.2",
	"private.example.org":  "10.0.0.2",
	"loop.example.org":     "127.0.0.1",
	"mixed.example.org":    "127.0.0.1 203.0.113.3",
	"denied.example.org":   "203.0.113.4",
}

func hostRules(t *testing.T, entries ...string) []policy.HostRule {
	t.Helper()
	var rules []policy.HostRule
	for _, entry := range entries {
		rule, err := policy.ParseHostRule(entry, policy.Origin{})
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func destination(t *testing.T, text string) policy.Destination {
	t.Helper()
	to, err := policy.ParseDestination(text, policy.PortHTTPS)
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func newTestGateway(t *testing.T) *testGateway {
	t.Helper()
	network := &policy.Network{
		Allow:     hostRules(t, "api.example.com", "intranet.example.com", "*.example.org", "203.0.113.1", "[::1]:5432"),
		Deny:      hostRules(t, "upload.example.org", "203.0.113.4"),
		HostPorts: []policy.PortRule{{Port: 5432}},
		Gateway:   netip.MustParseAddr("127.0.0.1"),
	}
	g := &testGateway{Gateway: New(network, Options{})}
	t.Cleanup(g.Close)
	g.dnsCache.resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		g.lookedUp = append(g.lookedUp, name)
		var addresses []netip.Addr
		for text := range strings.FieldsSeq(testDNS[strings.TrimSuffix(name, ".")]) {
			addresses = append(addresses, netip.MustParseAddr(text))
		}
		if addresses == nil {
			return nil, &net.DNSError{Err: "no such host", IsNotFound: true}
		}
		return addresses, nil
	}
	return g
}

// outcome returns the addresses that judge allows for a destination, or "refused" or "failed".
func (g *testGateway) outcome(t *testing.T, to string) string {
	t.Helper()
	allowed, err := g.judge(g.initial, nil, destination(t, to))
	switch {
	case isRefusal(err):
		return "refused"
	case err != nil:
		return "failed"
	default:
		return fmt.Sprint(allowed.addresses)
	}
}

func TestJudge(t *testing.T) {
	g := newTestGateway(t)
	for to, want := range map[string]string{
		"api.example.com":      "[203.0.113.1]",
		"api.example.com:22":   "refused",
		"other.example.com":    "refused",
		"intranet.example.com": "[10.0.0.1]",
		"a.example.org:80":     "[203.0.113.2]",
		"upload.example.org":   "refused",
		"denied.example.org":   "refused",
		"private.example.org":  "refused",
		"loop.example.org":     "refused",
		"mixed.example.org":    "[203.0.113.3]",
		"missing.example.org":  "failed",
		"203.0.113.1":          "[203.0.113.1]",
		"203.0.113.2":          "refused",
		"[::1]:5432":           "[::1 127.0.0.1]",
	} {
		if got := g.outcome(t, to); got != want {
			t.Errorf("%s: got %s, want %s", to, got, want)
		}
	}
}

func TestOnlyAllowedNamesAreLookedUpAndOnlyOnce(t *testing.T) {
	g := newTestGateway(t)
	for range 2 {
		for _, to := range []string{"other.example.com", "upload.example.org", "api.example.com", "a.example.org"} {
			g.outcome(t, to)
		}
	}
	// The final dot keeps the host's search domains from a name that only a wildcard allows.
	if want := []string{"api.example.com", "a.example.org."}; !slices.Equal(g.lookedUp, want) {
		t.Errorf("looked up %q, want %q", g.lookedUp, want)
	}
}

func TestJudgeBehindTheUsersProxy(t *testing.T) {
	g := newTestGateway(t)
	var err error
	g.upstream, err = newUpstream(policy.Upstream{HTTPS: "proxy.example:3128", Except: "gone.example.org"})
	if err != nil {
		t.Fatal(err)
	}
	for to, want := range map[string]string{
		"mixed.example.org":   "refused", // The proxy might pick the loopback address.
		"missing.example.org": "[]",      // The proxy may know the name.
		"gone.example.org":    "failed",
	} {
		if got := g.outcome(t, to); got != want {
			t.Errorf("%s: got %s, want %s", to, got, want)
		}
	}
}

func TestWhichHostAHelloMayName(t *testing.T) {
	c := &connection{Gateway: newTestGateway(t).Gateway}
	for _, test := range []struct {
		to, named string
		want      bool
	}{
		{"api.example.com", "api.example.com", true},
		{"api.example.com", "a.example.org", false},
		{"203.0.113.1", "api.example.com", true},
		{"203.0.113.1", "other.example.com", false}, // It has that address, but is not allowed.
		{"203.0.113.1", "a.example.org", false},     // It is allowed, but has another address.
	} {
		if got := c.mayName(destination(t, test.to), destination(t, test.named).Host); got != test.want {
			t.Errorf("a hello for %s on a connection to %s: got %v", test.named, test.to, got)
		}
	}
}
