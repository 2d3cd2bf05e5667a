package notes

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// newView returns a view with a private home and a workspace ~/project. It creates the given files in the home.
func newView(t *testing.T, files ...string) *policy.View {
	home := hostfs.RealPath(t.TempDir())
	for _, file := range files {
		if err := os.MkdirAll(filepath.Dir(home+"/"+file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(home+"/"+file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	view := &policy.View{HasMounts: true}
	view.Home, view.TakesGrants = home, true
	view.Workspace = home + "/project"
	view.Dir = view.Workspace
	view.Reserved = []string{home + "/state"}
	view.Rules = []policy.Rule{
		policy.DefaultRule,
		{Path: home, Access: policy.Private, IsDir: true},
		{Path: view.Workspace, Access: policy.Writable, IsDir: true},
	}
	return view
}

func addRule(view *policy.View, rule policy.Rule) {
	view.Rules = append(view.Rules, rule)
	slices.SortFunc(view.Rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
}

// denied returns a denial without a grant.
func denied(kind event.Kind, reason event.Reason, target, detail string) event.Denial {
	return event.Denial{Kind: kind, Reason: reason, Target: target, Detail: detail, Program: "tool", Rule: "rule"}
}

// granted returns d with a grant of its own target.
func granted(d event.Denial, key policy.GrantKey) event.Denial {
	d.Grant = policy.Grant{Key: key, Value: d.Target}
	return d
}

func hiddenFile(path string) event.Denial {
	return granted(denied(event.KindRead, event.ReasonHidden, path, ""), policy.GrantRead)
}

func wantNotes(t *testing.T, view *policy.View, denials []event.Denial, want ...string) {
	t.Helper()
	if got := Notes(denials, view, "see the log"); !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func wantNote(t *testing.T, view *policy.View, d event.Denial, want string) {
	t.Helper()
	wantNotes(t, view, []event.Denial{d}, want)
}

func TestNotesOnFiles(t *testing.T) {
	view := newView(t, "file")
	file, source := view.Home+"/file", view.Workspace+"/it's"
	write := func(reason event.Reason, target, detail string) event.Denial {
		return denied(event.KindWrite, reason, target, detail)
	}
	want := func(d event.Denial, text string) {
		t.Helper()
		wantNote(t, view, d, text)
	}
	want(hiddenFile(file), "tool may not read ~/file: hidden (rule); allow it with: cordon allow --read ~/file")
	want(granted(denied(event.KindRead, event.ReasonSecret, file, ""), policy.GrantRead),
		"tool may not read ~/file: a secret (rule); whether to allow that is the user's decision")
	want(granted(write(event.ReasonProtected, source, ""), policy.GrantWrite),
		`tool may not change it's: protected (rule); allow it with: cordon allow --write 'it'\''s'`)
	want(granted(write(event.ReasonPrivate, file, ""), policy.GrantWrite),
		"tool wrote ~/file in the private home, not the real one (rule); allow it with: cordon allow --write ~/file")
	want(write(event.ReasonPrivate, "/tmp/x", "/session/x"),
		"tool wrote /tmp/x in a private folder, not the host's (rule); on the host, see /session/x")
	want(write(event.ReasonLost, source, "/tmp/x"),
		"WARNING: tool removed it's after copying it to /tmp/x, which ended with the run")
	want(write(event.ReasonTemporary, source, "/tmp/x"),
		"tool may not move it's to /tmp/x: that folder ends with the run (rule); choose one that lasts")
	want(write(event.ReasonMisleading, file, ""), "tool was refused a change, because ~/file is hidden: rule")
	want(write(event.ReasonPinned, view.Workspace+"/.git", ""),
		"tool may not rename or remove .git: a rule relies on its place (rule); that has to be done outside cordon")
	want(granted(write(event.ReasonSetting, file, "core.pager"), policy.GrantWrite),
		"tool may not change core.pager in ~/file: the host's git would obey it (rule); "+
			"git -c sets it for one command; allow it with: cordon allow --write ~/file")
	want(denied(event.KindProtect, event.ReasonSetAside, source, "aside"),
		"WARNING: the command made it's, which the host would execute or obey (rule); it is set aside as aside")

	want(denied(event.KindWrite, event.ReasonCheckout, source, "undo"),
		"git was stopped at it's: protected (rule); read that change, and run git outside cordon "+
			"(git rebase --continue, if a rebase is unfinished); first undo its other changes there with: undo")
}

func TestNotesOnConnections(t *testing.T) {
	view := newView(t)
	wantNote(t, view, granted(denied(event.KindConnect, event.ReasonClosed, "example.com", ""), policy.GrantNet),
		"tool may not connect to example.com: the network is closed (rule); allow it with: cordon allow --net example.com")
	wantNote(t, view, denied(event.KindConnect, event.ReasonCredential, "example.com:443", "why"),
		"tool may not send a request to example.com:443: why (rule)")

	datagram := denied(event.KindConnect, event.ReasonClosed, "there", "only TCP")
	datagram.Destination = policy.Destination{Host: policy.HostAt(netip.MustParseAddr("192.0.2.1")), Port: 123}
	lookup := datagram
	lookup.Destination.Port = policy.PortDNS
	wantNotes(t, view, []event.Denial{datagram, lookup},
		"tool may not connect to there: only TCP (rule); no flag allows it",
		"tool may not look up host names at there: only the resolver in /etc/resolv.conf answers (rule); "+
			"no flag allows it")
}

func TestNotesOnLimitsAndCalls(t *testing.T) {
	view := newView(t)
	limit := denied(event.KindLimit, event.ReasonEnded, "", "1GiB")
	wantNote(t, view, limit, "tool was ended for 1GiB (rule); only a policy that is not strict allows it to go on")
	limit.Resource = policy.Memory
	wantNote(t, view, limit, "tool was ended for using 1GiB of memory, nearly all that the machine had left (rule); "+
		"free some, or set a limit of your own with --memory")
	limit.Grant = policy.GrantAmount(policy.Memory, 2<<30)
	limit.Fix = "--memory 2GiB"
	wantNote(t, view, limit,
		"tool was ended for using more than 1GiB of memory (rule); allow more with: cordon allow --memory 2GiB")

	call := denied(event.KindSyscall, event.ReasonClosed, "ptrace", "")
	wantNote(t, view, call, "tool may not make the system call ptrace (rule); no flag allows it")
	call.Call = "sched_setaffinity"
	view.Limits = map[policy.Resource]policy.Limit{policy.CPUs: {Origin: policy.FlagOrigin("cpus", "")}}
	wantNote(t, view, call, "tool may not choose its CPUs (--cpus); allow it with --cpus none")

	wantNote(t, view, denied(event.KindCommand, event.ReasonApproval, "git push", "git push *"),
		`git push needs approval: it matches "git push *" (rule); run it as a command by itself, to ask for that`)
}

func TestRemedies(t *testing.T) {
	view := newView(t, "file")
	want := func(d event.Denial, remedy string) {
		t.Helper()
		if got := Notes([]event.Denial{d}, view, "")[0]; !strings.HasSuffix(got, "; "+remedy) {
			t.Errorf("got %q, want the remedy %q", got, remedy)
		}
	}
	write := func(target string) event.Denial { return denied(event.KindWrite, event.ReasonHidden, target, "") }

	want(granted(write("/dev/kvm"), policy.GrantDevice), `allow it in a policy with fs.devices = ["/dev/kvm"]`)
	want(write(view.Home+"/state/x"), "no flag allows it")
	creation := write(view.Home + "/new")
	creation.FixOnceCreated = "--write ~/new"
	want(creation, "create it outside cordon, then allow it with: cordon allow --write ~/new")
	want(write("/tmp"), "no narrow flag allows it, so it has to be done outside cordon")

	view.Relocation.Temporary = "/session/tmp"
	want(write("/tmp"), "use $TMPDIR, as this tier has no such folder of the command's own")

	view.Agent = "claude"
	want(hiddenFile(view.Home+"/file"), "the user can allow it with: cordon allow --read ~/file")
	want(hiddenFile(view.Workspace+"/file"), "the user can allow it with: cordon allow --read ~/project/file")
	want(write(view.Home+"/new"), "only the user can do that, outside cordon")

	view.TakesGrants = false
	want(hiddenFile(view.Home+"/file"), `the user can allow it in a policy with fs.read = ["~/file"]`)
	view.Agent = ""
	want(hiddenFile(view.Home+"/file"), "allow it with --read ~/file")
}

func TestLikeDenialsShareANote(t *testing.T) {
	view := newView(t)
	var denials []event.Denial
	for _, name := range []string{"a/1", "b/1", "c/1", "d/1"} {
		denials = append(denials, hiddenFile(view.Home+"/"+name))
	}
	wantNotes(t, view, denials, "tool may not read ~/a/1, ~/b/1 and 2 more: hidden (rule); "+
		"allow it with: cordon allow --read ~/a/1 --read ~/b/1 --read ~/c/1; cordon log --denied lists 1 more")
}

func TestRulesShareANoteOnlyIfThereAreTooMany(t *testing.T) {
	view := newView(t)
	var denials []event.Denial
	for i := range maxNotes + 1 {
		d := denied(event.KindSyscall, event.ReasonClosed, "ptrace", "")
		d.Rule = fmt.Sprint(i)
		denials = append(denials, d)
	}
	if got := Notes(denials[:maxNotes], view, ""); len(got) != maxNotes {
		t.Errorf("got %q", got)
	}
	wantNotes(t, view, denials, "tool may not make the system call ptrace (0, 1 and 4 more); no flag allows it")
}

func TestUrgentNotesAreNeverLeftOut(t *testing.T) {
	view := newView(t)
	var denials []event.Denial
	for i := range maxNotes {
		denials = append(denials, denied(event.KindConnect, event.ReasonLimit, "host", fmt.Sprint(i)))
	}
	denials = append(denials,
		denied(event.KindEnv, event.ReasonSecret, "API_TOKEN", ""),
		denied(event.KindWrite, event.ReasonMoved, "/tmp/x", "/session/x"))
	wantNotes(t, view, denials,
		"tool moved work into a private folder, which does not last; on the host, see /session/x",
		"tool may not see the variable API_TOKEN: a secret (rule); whether to allow that is the user's decision",
		"tool may not connect to host: 0 (rule); no flag allows it",
		"tool may not connect to host: 1 (rule); no flag allows it",
		"3 more were refused; see the log")
}

func TestManyMovedFilesAreNamedByTheirDirectory(t *testing.T) {
	var denials []event.Denial
	for _, path := range []string{"/s/tmp/a/1", "/s/tmp/a/2", "/s/tmp/ab", "/s/tmp/c/1"} {
		denials = append(denials, denied(event.KindWrite, event.ReasonMoved, path, path))
	}
	wantNotes(t, newView(t), denials,
		"tool moved work into a private folder, which does not last; on the host, see /s/tmp")
}

func TestPaths(t *testing.T) {
	view := newView(t)
	view.Dir += "/src"
	view.Relocation.Temporary = "/session/tmp"
	for path, want := range map[string]string{
		view.Dir + "/a":       "a",
		view.Workspace + "/a": "../a",
		view.Workspace:        "~/project",
		"/session/tmp/a":      "$TMPDIR/a",
		"/etc/hosts":          "/etc/hosts",
	} {
		if got := Path(path, view); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	long := newWriter(view).target(event.Denial{Target: "/" + strings.Repeat("x", 5000) + "/end"})
	if len(long) > 210 || !strings.HasSuffix(long, "/end") {
		t.Errorf("got %q", long)
	}
}

func TestFailures(t *testing.T) {
	failed := event.Connection{Protocol: "tcp", Target: "a:1", Error: "refused"}
	got := Failures([]event.Connection{{Protocol: "tcp"}, {Protocol: event.ProtocolLookup, Error: "none"}, failed})
	if !slices.Equal(got, []string{"a:1 was allowed, but a connection to it failed: refused"}) {
		t.Errorf("got %q", got)
	}
	if got := Failures(slices.Repeat([]event.Connection{failed}, 10)); len(got) != maxListed {
		t.Errorf("got %q", got)
	}
}

func TestAHeldFileInTheWorkTreeWarnsOfTheUsersOwnCommit(t *testing.T) {
	view := newView(t)
	for name, wantsWarning := range map[string]bool{".mcp.json": true, ".git/hooks/pre-commit": false} {
		held := denied(event.KindWrite, event.ReasonHeld, view.Workspace+"/"+name, "")
		got := strings.Join(Notes([]event.Denial{held}, view, ""), "\n")
		if !strings.Contains(got, "cordon allow --change") || strings.Contains(got, "commit -a") != wantsWarning {
			t.Errorf("the note on %s is %q", name, got)
		}
	}
}
