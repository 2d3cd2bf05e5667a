package policy

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// hostRules parses entries that are separated by spaces.
func hostRules(t *testing.T, entries string) []HostRule {
	t.Helper()
	var rules []HostRule
	for entry := range strings.FieldsSeq(entries) {
		rule, err := ParseHostRule(entry, Origin{})
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func destination(t *testing.T, text string) Destination {
	t.Helper()
	to, err := ParseDestination(text, 0)
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func TestNetworkDecide(t *testing.T) {
	for _, c := range []struct {
		allow, deny, to string
		want            Objection
	}{
		{"", "", "example.com:443", Unlisted},
		{"example.com", "", "EXAMPLE.com.:80", NoObjection},
		{"example.com", "", "example.com:22", Unlisted},
		{"example.com", "", "api.example.com:443", Unlisted},
		{"example.com:22", "", "example.com:443", Unlisted},
		{"example.com:22", "", "example.com", NoObjection}, // This is a DNS lookup.
		{"*.example.com", "", "a.b.example.com:443", NoObjection},
		{"*.example.com", "", "example.com:443", Unlisted},
		{"*.example.com", "", "badexample.com:443", Unlisted},

		{"example.com:22", "example.com", "example.com:22", Denied},
		{"example.com", "example.com:80", "example.com:443", NoObjection},
		{"*", "203.0.113.0/24", "[64:ff9b::203.0.113.1]:443", Denied},

		{"*", "", "203.0.113.1:443", NoObjection},
		{"*", "", "10.0.0.1:443", PrivateAddress},
		{"*", "", "[2002:a00:1::]:443", PrivateAddress},
		{"*", "", "0x7f.1:443", LoopbackAddress},
		{"*", "", "[::ffff:127.0.0.1]:443", LoopbackAddress},
		{"*", "", "0.0.0.0:443", LoopbackAddress},
		{"", "", "169.254.0.1:80", LinkLocalAddress},
		{"", "", "10.0.0.1:80", Unlisted},
		{"0.0.0.0/0", "", "10.0.0.1:80", NoObjection},
		{"0.0.0.0/0", "", "127.0.0.1:80", LoopbackAddress},
		{"0.0.0.0/0", "", "169.254.0.1:80", LinkLocalAddress},
		{"169.254.0.0/24", "", "169.254.0.1:80", NoObjection},
	} {
		network := Network{Allow: hostRules(t, c.allow), Deny: hostRules(t, c.deny)}
		if got := network.Decide(destination(t, c.to)).Objection; got != c.want {
			t.Errorf("%+v: got the objection %d", c, got)
		}
	}
}

func TestNetworkDecideAddress(t *testing.T) {
	for _, c := range []struct {
		allow, deny, to, resolvesTo string
		want                        Objection
	}{
		{"*", "", "a.example:443", "203.0.113.1", NoObjection},
		{"203.0.113.1", "", "a.example:443", "203.0.113.1", Unlisted},
		{"a.example", "203.0.113.0/24", "a.example:443", "203.0.113.1", Denied},
		{"a.example", "", "a.example:443", "10.0.0.1", NoObjection},
		{"*.example", "", "a.example:443", "10.0.0.1", PrivateAddress},
		{"*.example 10.0.0.0/8", "", "a.example:443", "10.0.0.1", NoObjection},
		{"*.example:22 10.0.0.0/8", "", "a.example:22", "10.0.0.1", PrivateAddress},
		{"a.example", "", "a.example:443", "::ffff:127.0.0.1", LoopbackAddress},
		{"a.example 0.0.0.0/0", "", "a.example:443", "169.254.0.1", LinkLocalAddress},
		{"a.example:22 127.0.0.1", "", "a.example:22", "127.0.0.1", NoObjection},
		{"a.example:22 127.0.0.1:23", "", "a.example:22", "127.0.0.1", LoopbackAddress},
	} {
		network := Network{Allow: hostRules(t, c.allow), Deny: hostRules(t, c.deny)}
		got := network.DecideAddress(destination(t, c.to), netip.MustParseAddr(c.resolvesTo))
		if got.Objection != c.want {
			t.Errorf("%+v: got the objection %d", c, got.Objection)
		}
	}
}

func TestPortsLeavesOutTheDenied(t *testing.T) {
	network := Network{Allow: hostRules(t, "* a.example a.example:22"), Deny: hostRules(t, "a.example:80")}
	if got := network.Ports(destination(t, "a.example").Host); !slices.Equal(got, []uint16{22, 443}) {
		t.Errorf("got %v", got)
	}
}

func TestACredentialOpensItsHostsOnlyForItsRequests(t *testing.T) {
	credential := Credential{Hosts: hostRules(t, "api.example"), Methods: []string{"GET"}, Paths: []string{"/repos/*"}}
	network := Network{Credentials: []Credential{credential}}
	to := destination(t, "api.example:443")
	if !network.Decide(to).Allowed() || !network.Brokers(to) || network.AllowsAnyRequest(to) {
		t.Error("the host must be allowed, but only through the broker")
	}
	if credential.IsFor(destination(t, "api.example:8443")) {
		t.Error("the credential may go to another port")
	}
	for request, want := range map[string]bool{"GET /repos/a/b": true, "PUT /repos/a": false, "GET /user": false} {
		method, path, _ := strings.Cut(request, " ")
		if credential.Permits(method, path) != want {
			t.Errorf("%s: want %t", request, want)
		}
	}
}

func TestParseHostRuleSaysWhatToWrite(t *testing.T) {
	for entry, want := range map[string]string{
		"https://user:dummy@example.com/x": `write "example.com"`,
		"a.example,b.example":              "give each host on its own",
		".example.com":                     `for the hosts under it, write "*.example.com"`,
		"localhost:3000":                   "--host-port 3000",
		"3000":                             "--host-port 3000",
		"010.1":                            `as in "8.0.0.1"`,
		"a*.example":                       hostHint,
		"*.10.0.0.1":                       hostHint,
		"example.com/path":                 hostHint,
		"example.com:0":                    hostHint,
	} {
		_, err := ParseHostRule(entry, Origin{})
		mistake, ok := errors.AsType[*Error](err)
		if !ok || !strings.Contains(mistake.Hint, want) || strings.Contains(mistake.Cause, "dummy") {
			t.Errorf("%s: got %#v, want the hint %q", entry, err, want)
		}
	}
}

func TestNormalPath(t *testing.T) {
	// "" stands for a path that is refused.
	for path, want := range map[string]string{
		"/a/./b/../c//": "/a/c/",
		"/a/%2e%2E/b":   "/b",
		"/%41%2f\u00e9": "/A%2F%C3%A9",
		"/a/..%2fb":     "",
		"/a/%252e%252e": "",
		`/a/..\b`:       "",
		"/a/..;/b":      "",
		"/%4":           "",
		"a":             "",
	} {
		got, ok := NormalPath(path)
		if ok != (want != "") || ok && got != want {
			t.Errorf("%q became %q (%t), want %q", path, got, ok, want)
		}
	}
}

func TestLikelyMeant(t *testing.T) {
	addr := netip.MustParseAddr("192.0.2.1")
	n := Network{Listed: []ListedName{{Host{name: "a.test"}, addr}, {Host{name: "api.a.test"}, addr}}}
	guess := func(at netip.Addr, argv ...string) string {
		return n.LikelyMeant(Destination{Host: HostAt(at), Port: 22}, func() []string { return argv }).String()
	}
	for _, c := range []struct{ got, want string }{
		{guess(addr, "ssh", "me@API.a.test"), "api.a.test:22"},
		{guess(addr, "ssh", "192.0.2.1"), "192.0.2.1:22"},
		{guess(addr, "git", "pull"), "a.test:22"},
		{guess(addr.Next(), "ssh", "a.test"), "192.0.2.2:22"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
