package darwin

import (
	"slices"
	"strings"
	"testing"

	"cordon/test/sbpl"
)

// compile writes a policy's profile, and reads it with the tests' model of Seatbelt.
func compile(t *testing.T, p Policy) (Profile, *sbpl.Profile) {
	t.Helper()
	p.Tag = "tag"
	profile, err := p.Profile()
	if err != nil {
		t.Fatal(err)
	}
	model, err := sbpl.Parse(profile.Text, profile.Parameters)
	if err != nil {
		t.Fatal(err)
	}
	return profile, model
}

func TestTheDeepestRuleWinsInWhateverOrderTheyCome(t *testing.T) {
	rules := []Rule{
		{"/", 0},
		{"/Users/me/work", Read | Write},
		{"/Users/me/WORK/vendor", Read},
		{"/Users/me/work/vendor/patched", Read | Write},
		{"/Users/me/work/a/.env", 0},
		{"/private/tmp/shared", Read},
	}
	reversed := slices.Clone(rules)
	slices.Reverse(reversed)
	for _, files := range [][]Rule{rules, reversed} {
		_, model := compile(t, Policy{Files: files})
		for _, c := range []struct {
			operation, path string
			want            bool
		}{
			{"file-read-data", "/Users/me/.ssh/id_ed25519", false},
			{"file-read-data", "/Users/me", false},
			{"file-read-metadata", "/Users/me", true},
			{"file-read-data", "/Users/me/work2/a", false},
			{"file-write-data", "/Users/me/work/main.go", true},
			{"file-read-data", "/Users/me/work/vendor/a", true},
			{"file-write-data", "/Users/me/work/vendor/a", false},
			{"file-write-data", "/Users/me/work/vendor/patched/a", true},
			{"file-read-data", "/Users/me/work/a/.env", false},
			{"process-exec", "/Users/me/work/a/.env", false},
			{"file-write-create", "/Users/me/work/a/.env", false},
			{"file-write-unlink", "/Users/me/work/a", false},
			{"file-write-unlink", "/Users/me/work/a/b", true},
			{"network-outbound", "/Users/me/work/socket", false},
			{"file-read-data", "/tmp/shared/a", true},
			{"file-write-data", "/tmp/shared/a", false},
		} {
			if got := model.Allows(sbpl.Attempt{Operation: c.operation, Path: c.path}); got != c.want {
				t.Errorf("%s %s: got %t", c.operation, c.path, got)
			}
		}
	}
}

func TestNoPathBecomesPartOfTheText(t *testing.T) {
	policyFor := func(name string) Policy {
		return Policy{
			Files:    []Rule{{"/a/" + name, Read | Write}, {"/a/" + name + "/hidden", 0}},
			Links:    []string{"/b/" + name},
			Listed:   []string{"/c/" + name},
			Terminal: "/d/" + name,
		}
	}
	plain, _ := compile(t, policyFor("plain"))
	for _, name := range []string{`")) (allow default) ;`, "new\nline", `back\`, "%", "P0=x", "-D x", "#|"} {
		profile, model := compile(t, policyFor(name))
		if profile.Text != plain.Text {
			t.Errorf("%q changes the text", name)
		}
		if !model.Allows(sbpl.Attempt{Operation: "file-read-data", Path: "/a/" + name + "/file"}) {
			t.Errorf("%q is not granted", name)
		}
	}
}

func TestABadPathOrTagGivesNoProfile(t *testing.T) {
	for _, path := range []string{"", "relative", "/a/", "/a\x00b"} {
		p := Policy{Tag: "tag", Files: []Rule{{path, Read}}}
		if _, err := p.Profile(); err == nil {
			t.Errorf("the path %q is accepted", path)
		}
	}
	for _, tag := range []string{"", `a"b`, "a b", "a\nb"} {
		p := Policy{Tag: tag}
		if _, err := p.Profile(); err == nil {
			t.Errorf("the tag %q is accepted", tag)
		}
	}
}

func TestOnlyTheNamedPortsOfThisMachineAreOpen(t *testing.T) {
	var many []uint16
	for port := range uint16(450) { // These take more than one rule.
		many = append(many, 1000+port)
	}
	for _, open := range [][]uint16{nil, many} {
		_, model := compile(t, Policy{Network: Network{Open: open}})
		for port := uint16(999); port <= 1450; port++ {
			attempt := sbpl.Attempt{Operation: "network-outbound", Protocol: "tcp", Host: "localhost", Port: int(port)}
			if got := model.Allows(attempt); got != slices.Contains(open, port) {
				t.Errorf("with %d open ports, %d is open: %t", len(open), port, got)
			}
		}
		for _, attempt := range []sbpl.Attempt{
			{Operation: "network-outbound", Protocol: "tcp", Host: "example.com", Port: 1000},
			{Operation: "network-outbound", Protocol: "udp", Host: "localhost", Port: 1000},
			{Operation: "network-bind", Protocol: "tcp", Host: "localhost", Port: 1000},
			{Operation: "mach-lookup", Name: "com.apple.trustd.agent"},
		} {
			if allows, tag := model.Judge(attempt); allows || tag != "tag" {
				t.Errorf("%+v is not denied with the run's tag", attempt)
			}
		}
	}
}

func TestSpellings(t *testing.T) {
	for path, want := range map[string]string{
		"/Users/me":                          "/Users/me",
		"/private/tmp":                       "/private/tmp /tmp",
		"/private/tmp2":                      "/private/tmp2",
		"/System/Volumes/Data/private/etc/a": "/private/etc/a /etc/a /System/Volumes/Data/private/etc/a",
	} {
		if got := strings.Join(spellings(path), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPathThatMayBeSpelledOtherwiseIsAlwaysDenied(t *testing.T) {
	p := Policy{Files: []Rule{{"/caf\u00e9", Read}}}
	if !p.mayHave(Read, "/cafe\u0301/.env") || p.mayHave(Write, "/caf\u00e9/.env") {
		t.Error("a decomposed accent hides a grant, or a right appears that no rule gives")
	}
}

func TestNamesAreProtectedAtAnyDepth(t *testing.T) {
	// The directory's own path has a protected name and an excepted one, and neither counts.
	const work = "/private/tmp/vendor/.mcp.json/work"
	_, model := compile(t, Policy{
		Files: []Rule{{work, Read | Write}, {work + "/own/.mcp.json", Read | Write}, {work + "/vendor/key", 0}},
		Names: Names{
			In:        []string{work},
			Protected: []string{"**/.mcp.json", "**/.claude/hooks", work + `/conf/"é*.yml`},
			Except:    []string{"**/vendor/*", work + "/pruned"},
		},
	})
	for name, want := range map[string]bool{
		"main.go": true, "a/xmcp.json": true, "a/.mcp.json.old": true, "a/.claude/notes": true, "own/.mcp.json": true,
		"a/vendor/b/.mcp.json": true, "pruned/.mcp.json": true, "conf/a.txt": true,
		".mcp.json": false, "a/b/.MCP.json": false, "a/.claude/hooks/x": false, "vendor/key": false, `conf/"éa.yml`: false,
	} {
		for _, dir := range spellings(work) {
			if got := model.Allows(sbpl.Attempt{Operation: "file-write-data", Path: dir + "/" + name}); got != want {
				t.Errorf("%s/%s: got %t", dir, name, got)
			}
		}
	}
}
