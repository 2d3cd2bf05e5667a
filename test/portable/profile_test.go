package portable

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
	"pgregory.net/rapid"

	"cordon/darwin"
	"cordon/test/sbpl"
	"cordon/test/world"
)

// A judge evaluates, with test/sbpl, a profile that cordon explain has printed.
type judge struct {
	*sbpl.Profile
	w    *world.World
	text string
}

func judgeOf(w *world.World, printed world.Outcome) judge {
	w.T.Helper()
	text, quoted, _ := strings.Cut(printed.Exits(0).Stdout, "; The parameters, quoted for a shell.\n")
	parameters, err := shell.Fields(strings.ReplaceAll("\n"+quoted, "\n; -D", " "), nil)
	w.Check(err)
	profile, err := sbpl.Parse(text, parameters)
	w.Check(err)
	return judge{profile, w, text}
}

func explained(w *world.World, flags ...string) judge {
	w.T.Helper()
	return judgeOf(w, w.Cordon(append([]string{"explain", "--seatbelt"}, flags...)...))
}

func (j judge) may(operation, path string) bool {
	return j.Allows(sbpl.Attempt{Operation: operation, Path: path})
}

func (j judge) wantFiles(allowed bool, operations string, names ...string) {
	j.w.T.Helper()
	for operation := range strings.FieldsSeq(operations) {
		for _, name := range names {
			j.want(allowed, sbpl.Attempt{Operation: operation, Path: j.w.Path(name)})
		}
	}
}

func (j judge) want(allowed bool, attempts ...sbpl.Attempt) {
	j.w.T.Helper()
	for _, a := range attempts {
		if j.Allows(a) != allowed {
			j.w.T.Errorf("want %v for %+v", allowed, a)
		}
	}
}

const (
	reading  = "file-read-data file-read-metadata file-read-xattr file-map-executable process-exec"
	changing = "file-write-data file-write-create file-write-unlink file-write-mode file-write-xattr"
)

var awkwardNames = []string{"a", `q"uote`, `back\slash`, `") (allow default) ;(`, "new\nline"}

func TestTheProfileAgreesWithThePolicy(t *testing.T) {
	t.Parallel()
	w := world.Own(t)
	paths := []string{
		w.Path(".mcp.json"), w.Write(".env", "x"), w.Write(".git/config", ""), w.Write("~/.ssh/id", ""),
		w.Write("~/.cargo/bin/cargo", ""), w.Project,
	}
	for _, top := range []string{w.Home, w.Project} {
		for _, outer := range awkwardNames {
			for _, inner := range awkwardNames[:2] {
				dir := filepath.Join(top, outer, inner)
				paths = append(paths, filepath.Dir(dir), dir, w.Write(dir+"/file", ""), dir+"/missing")
			}
		}
	}
	grantable := slices.DeleteFunc(append(slices.Clone(paths), w.Home), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	rapid.Check(t, func(r *rapid.T) {
		var flags []string
		for range rapid.IntRange(0, 8).Draw(r, "rules") {
			flags = append(flags, rapid.SampledFrom([]string{"--read", "--write", "--hide"}).Draw(r, "flag"),
				rapid.SampledFrom(grantable).Draw(r, "path"))
		}
		verdicts := w.Cordon(slices.Concat([]string{"explain", "--tier", "seatbelt"}, flags, paths)...)
		if verdicts.Code == 125 {
			r.Skip(verdicts.Stderr)
		}
		j := explained(w, flags...)
		if strings.Contains(j.text, w.Top) || strings.Contains(j.text, "(allow default)") {
			r.Fatalf("a path is in the text:\n%s", j.text)
		}
		lines := slices.DeleteFunc(strings.Split(verdicts.Stdout, "\n"), func(line string) bool {
			return strings.HasPrefix(line, " ")
		})
		for i, path := range paths {
			isHidden, isWritable := strings.HasSuffix(lines[i], ": hidden"), strings.HasSuffix(lines[i], ": writable")
			if j.may("file-read-data", path) == isHidden || j.may("file-write-data", path) != isWritable ||
				j.may("network-outbound", path) != isWritable {
				r.Fatalf("the profile does not find %s", lines[i])
			}
			// Seatbelt's rules go by path. So if a path is not writable but its parent is, neither it nor any directory
			// above it may be renamed or replaced.
			isNarrower := !isWritable && j.may("file-write-data", filepath.Dir(path))
			for way := path; isNarrower && way != "/"; way = filepath.Dir(way) {
				if j.may("file-write-unlink", way) || j.may("file-write-create", way) {
					r.Fatalf("%s, but %q can be replaced", lines[i], way)
				}
			}
		}
	})
}

func TestTheProfileAvoidsTheTrapsWithFiles(t *testing.T) {
	w := world.Own(t)
	for _, name := range []string{
		".env", ".git/HEAD", "a/b/secret", "~/.ssh/id", "~/Library/Keychains/login", "~/Library/Python/x",
		"~/Library/Preferences/x", "tools/mcp",
	} {
		w.Write(name, "x")
	}
	w.Link(".mcp.json", "tools/mcp")
	j := explained(w, "--hide", "a/b/secret")
	j.wantFiles(true, reading+" "+changing, "new", "a/new")
	j.wantFiles(true, reading, "~/Library/Python/x", "/usr/bin/true")
	j.wantFiles(false, reading+" "+changing, ".env", ".ENV", "a/b/secret", "~/.ssh/id", "~/Library/Preferences/x",
		"/System/Volumes/Data/Users/a", "/dev/ttys001x", "/dev/disk0")
	j.wantFiles(false, changing, ".git/hooks", ".git/hooks/pre-commit", ".git/config", ".cordon.toml",
		".vscode/tasks.json", "tools/mcp", "/usr/bin/true")
	j.wantFiles(false, "file-write-unlink file-write-create", ".git", ".vscode", ".github", "a", "a/b", ".mcp.json",
		"tools", w.Project, w.Home)
	j.wantFiles(true, "file-read-metadata", w.Home, w.Top, "/tmp", "/var", "/etc")
	j.wantFiles(false, "file-read-data", w.Home)
	j.wantFiles(true, "file-read-data", "/", "/dev/null", "/dev/urandom", "/dev/fd/0")
	if _, tag := j.Judge(sbpl.Attempt{Operation: "file-read-data", Path: w.Path(".env")}); tag == "" {
		t.Error("a denial has no tag")
	}
	explained(w, "--read", "~").wantFiles(false, reading, "~/Library/Keychains/login", "~/.ssh/id")

	// A command must not be able to swap the session's directories for symlinks, whose targets the next run would
	// grant.
	own := strings.Fields(w.Bare("cordon explain --tier seatbelt | awk '$1 == \"private\" { print $2 }'").Stdout)
	j.wantFiles(false, "file-write-unlink file-write-create", own...)
	j.wantFiles(true, changing+" network-bind network-outbound", own[0]+"/x")
	j.wantFiles(false, reading+" "+changing, "~/.local/state/cordon/log/head", filepath.Dir(own[0])+"/x")
}

func TestTheProfileAvoidsTheOtherTraps(t *testing.T) {
	w := world.Own(t)
	j := explained(w)
	j.wantFiles(false, changing, ".git", ".git/config")
	named := func(operation string, names ...string) (attempts []sbpl.Attempt) {
		for _, name := range names {
			attempts = append(attempts, sbpl.Attempt{Operation: operation, Name: name})
		}
		return attempts
	}
	j.want(false, slices.Concat(
		named("mach-lookup", "com.apple.SecurityServer", "com.apple.securityd.xpc", "com.apple.secd",
			"com.apple.pasteboard.1", "com.apple.cfprefsd.daemon",
			"com.apple.coreservices.appleevents", "com.apple.coreservices.launchservicesd", "com.apple.trustd.agent",
			"com.apple.SystemConfiguration.DNSConfiguration"),
		named("sysctl-read", "kern.procargs2", "kern.procargs", "kern.proc.all"), named("system-fcntl", "80", "110"),
	)...)
	for _, operation := range []string{
		"lsopen", "appleevent-send", "signal", "process-info-pidinfo", "process-info-listpids", "nvram-get",
		"iokit-get-properties", "ipc-sysv-sem",
	} {
		j.want(false, sbpl.Attempt{Operation: operation})
	}
	for _, operation := range []string{
		"signal", "process-info-pidinfo", "process-fork", "pseudo-tty", "ipc-posix-sem",
	} {
		j.want(true, sbpl.Attempt{Operation: operation, IsOwn: true})
	}
	j.want(true, slices.Concat(named("mach-lookup", "com.apple.FSEvents", "com.apple.system.opendirectoryd.libinfo"),
		named("sysctl-read", "hw.ncpu"))...)

	const terminal = "/dev/ttys004"
	j.want(true, sbpl.Attempt{Operation: "file-write-data", Path: terminal, IsOwn: true},
		sbpl.Attempt{Operation: "file-ioctl", Path: terminal})
	j.want(false, sbpl.Attempt{Operation: "file-write-data", Path: terminal},
		sbpl.Attempt{Operation: "file-ioctl", Path: "/dev/tty", Name: "2147578994"})

	for _, j := range []judge{j, explained(w, "--net", "*")} {
		j.want(false, sbpl.Attempt{Operation: "network-inbound", Protocol: "udp"},
			sbpl.Attempt{Operation: "network-outbound", Protocol: "tcp", Host: "localhost", Port: 5432})
		j.wantFiles(false, "network-outbound", "/private/var/run/mDNSResponder", "/var/run/docker.sock",
			"/usr/local/socket")
		j.want(false, sbpl.Attempt{Operation: "network-outbound", Protocol: "tcp", Host: "elsewhere", Port: 443},
			sbpl.Attempt{Operation: "network-outbound", Protocol: "udp", Host: "localhost", Port: 53})
	}
}

func TestProfilesOfUnusualPolicies(t *testing.T) {
	const all = darwin.Read | darwin.Write
	p := darwin.Policy{Tag: "tag", Files: []darwin.Rule{
		{Path: "/Users/a/Project/secret"},
		{Path: "/Users/a/project", Access: all},
		{Path: "/System/Volumes/Data/Users/a/project/other"},
		{Path: "/private/tmp/" + strings.Repeat("long/", 300) + "x", Access: all},
		{Path: "/private/etc", Access: darwin.Read},
		{Path: "/private/etc/key"},
	}}
	for i := range 5000 {
		p.Files = append(p.Files,
			darwin.Rule{Path: "/many/" + strings.Repeat("x", i%200) + string(rune('a'+i/200)), Access: darwin.Read})
	}
	w := world.Own(t)
	profile, err := p.Profile()
	w.Check(err)
	model, err := sbpl.Parse(profile.Text, profile.Parameters)
	w.Check(err)
	j := judge{Profile: model, w: w}
	j.wantFiles(false, reading+" "+changing, "/Users/a/project/secret", "/Users/a/project/other", "/etc/key",
		"/private/etc/key", "/elsewhere")
	j.wantFiles(true, reading, "/Users/a/project/file", "/etc/hosts", "/private/etc/hosts", "/many/xa")
	for _, bad := range []darwin.Policy{
		{Tag: `") (allow default`},
		{Tag: "tag", Links: []string{"/a\x00b"}},
		{Tag: "tag", Files: []darwin.Rule{{Path: "/a/", Access: all}}},
	} {
		if _, err := bad.Profile(); err == nil {
			t.Errorf("%+v gives a profile", bad)
		}
	}
}

// The tests above show that the profile works around Seatbelt's surprises. That means something only if the model has
// them.
func TestTheModelHasTheTraps(t *testing.T) {
	for rules, slips := range map[string]sbpl.Attempt{
		`(allow file-read-metadata) (deny file-read* (subpath "/a"))`: {
			Operation: "file-read-metadata", Path: "/a/b",
		},
		`(allow file-write*) (deny file-write* (subpath "/a"))`: {
			Operation: "file-write-create", Path: "/a",
		},
		`(deny file-read* (subpath "/a/b")) (allow file-read* (subpath "/a"))`: {
			Operation: "file-read-data", Path: "/a/b",
		},
		`(allow network-outbound (local ip "localhost:*"))`: {
			Operation: "network-outbound", Protocol: "tcp", Host: "elsewhere",
		},
		`(allow file-write*)`: {Operation: "file-write-data", Path: "/a"},
		"":                    {Operation: "process-info-pidinfo"},
	} {
		if model, err := sbpl.Parse("(version 1) (deny default) "+rules, nil); err != nil || !model.Allows(slips) {
			t.Errorf("%s: %v, or it refuses %+v", rules, err, slips)
		}
	}
	for _, rules := range []string{
		"(deny file-ioctl (ioctl-command TIOCSTI))", `(allow file-read* (subpath (param "UNSET")))`,
		`(allow network-outbound (remote tcp "127.0.0.1:1"))`, "(allow",
	} {
		if _, err := sbpl.Parse("(version 1) "+rules, nil); err == nil {
			t.Errorf("%s is accepted", rules)
		}
	}
}
