package seatbelt

import (
	"net/netip"
	"slices"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
	"cordon/test/sbpl"
)

const home, work = "/made-up/home", "/made-up/home/work"

// A fakeMac keeps the private directories under /session, and has its proxy on port 47700.
type fakeMac struct{ anyMac }

func (fakeMac) relocation() (*policy.Relocation, error) {
	return &policy.Relocation{
		Mirror: "/session/mirror", Temporary: "/session/tmp", TemporaryName: "/short", Memory: "/session/shm",
	}, nil
}

func (fakeMac) openPorts(*policy.View) (uint16, []uint16, error) { return 47700, nil, nil }

func smallSpec() *policy.Spec {
	rules := []policy.Rule{
		{Path: "/", IsDir: true},
		{Path: home, Access: policy.Private, IsDir: true},
		{Path: home + "/.npmrc", Access: policy.Replaced, Content: "text"},
		{Path: home + "/go", Access: policy.Cached, IsDir: true, Downloads: true},
		{Path: work, Access: policy.Writable, IsDir: true},
		{Path: work + "/.env", Found: true},
	}
	slices.SortFunc(rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return &policy.Spec{
		Home: home, Dir: work, Rules: rules,
		Absent:    []policy.Rule{{Path: work + "/.mcp.json", Access: policy.ReadOnly}},
		Unmovable: []string{work + "/.git"},
	}
}

func planOf(t *testing.T, spec *policy.Spec) (*policy.View, *sbpl.Profile) {
	t.Helper()
	options := tier.Options{Certificate: func() (string, error) { return "", nil }}
	plan, profile, err := makePlan(spec, options, fakeMac{})
	if err != nil {
		t.Fatal(err)
	}
	model, err := sbpl.Parse(profile.Text, profile.Parameters)
	if err != nil {
		t.Fatal(err)
	}
	return plan.View, model
}

func TestWhatTheProfileAllowsOfFiles(t *testing.T) {
	_, model := planOf(t, smallSpec())
	for _, c := range []struct {
		operation, path string
		want            bool
	}{
		{"file-read-data", home + "/.ssh/id_ed25519", false},
		{"file-read-data", home + "/.npmrc", false},
		{"file-write-data", home + "/.zshrc", false},
		{"file-write-data", "/session/mirror" + home + "/.zshrc", true},
		{"file-read-data", "/session/other", false},
		{"file-read-data", home + "/go/module", true},
		{"file-write-data", home + "/go/module", false},
		{"file-write-create", work + "/main.go", true},
		{"file-read-data", work + "/.env", false},
		{"file-write-create", work + "/.mcp.json", false},
		{"file-write-unlink", work + "/.git", false},
		{"file-read-data", home, false},
	} {
		if got := model.Allows(sbpl.Attempt{Operation: c.operation, Path: c.path}); got != c.want {
			t.Errorf("%s %s: got %t", c.operation, c.path, got)
		}
	}
}

func TestAWholeAgentCanOnlyListWhatIsAboveItsProject(t *testing.T) {
	spec := smallSpec()
	spec.IsWholeAgent = true
	_, model := planOf(t, spec)
	canRead := func(path string) bool { return model.Allows(sbpl.Attempt{Operation: "file-read-data", Path: path}) }
	if !canRead(home) || canRead(home+"/notes") {
		t.Errorf("the home can be listed: %t, a file in it read: %t", canRead(home), canRead(home+"/notes"))
	}
}

func TestHiddenDirectoriesLeaveThePath(t *testing.T) {
	for given, want := range map[string]string{
		home + "/bin:" + work + "/bin:bin": work + "/bin:bin",
		"/made-up/a:/made-up/b":            "/made-up/a:/made-up/b",
	} {
		spec := smallSpec()
		spec.SetVariable(policy.Variable{Name: "PATH", Value: given})
		view, _ := planOf(t, spec)
		if got, _ := view.Getenv("PATH"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheProxyIsReachableOnlyIfTheNetworkIsOpen(t *testing.T) {
	proxy := sbpl.Attempt{Operation: "network-outbound", Protocol: "tcp", Host: "localhost", Port: 47700}
	spec := smallSpec()
	if _, model := planOf(t, spec); model.Allows(proxy) {
		t.Error("the proxy's port is open with a closed network")
	}

	rule, err := policy.ParseHostRule("example.com", policy.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	spec.Network = policy.Network{Allow: []policy.HostRule{rule}, Gateway: netip.MustParseAddr("127.1.2.3")}
	planned := netip.AddrPortFrom(spec.Network.Gateway, policy.PortProxy)
	spec.SetVariable(policy.Variable{Name: "HTTPS_PROXY", Value: "http://" + planned.String()})
	view, model := planOf(t, spec)
	if got, _ := view.Getenv("HTTPS_PROXY"); got != "http://127.0.0.1:47700" || !model.Allows(proxy) {
		t.Errorf("the proxy is %s, and is open: %t", got, model.Allows(proxy))
	}
}

func TestServerPorts(t *testing.T) {
	view := policy.NewView(&policy.Spec{})
	view.Network.Publish = []policy.PortRule{{Port: 1234}, {Port: firstProxyPort + 1}}
	ports := serverPorts(view, 65534)
	for port, want := range map[uint16]bool{
		1234: true, 3000: true, 65535: true, firstEphemeralPort: true,
		0: false, 22: false, 65534: false, firstProxyPort + 1: false,
	} {
		if got := slices.Contains(ports, port); got != want {
			t.Errorf("port %d is open: %t", port, got)
		}
	}
	view.Tripwires = true
	if got := serverPorts(view, 0); !slices.Equal(got, []uint16{1234}) {
		t.Errorf("the strict policy opens %v", got)
	}
}
