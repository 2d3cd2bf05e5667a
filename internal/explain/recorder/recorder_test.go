package recorder

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/policies"
)

func refusedCall(name string) event.SystemCall { return event.SystemCall{Name: name, Text: name} }

// refusedHost returns the gateway's report of a destination that no rule allows.
func refusedHost(t *testing.T, commandLine, destination string) event.TrafficReport {
	t.Helper()
	to, err := policy.ParseDestination(destination, 0)
	if err != nil {
		t.Fatal(err)
	}
	refusal := event.Objected(strings.Fields(commandLine), to, policy.Verdict{Objection: policy.Unlisted})
	return event.TrafficReport{Refusals: []event.Refusal{refusal}}
}

func TestTheFixForAHostGuessesItsPort(t *testing.T) {
	r := newTestRun(t, "mounted")
	for command, want := range map[string]string{
		"curl https://example.com":       "--net example.com",
		"curl http://Example.com:8080/a": "--net example.com:8080",
		"ssh example.com":                "--net example.com:22",
		"ssh -p 2222 example.com":        "--net example.com:2222",
		"ssh -p 99999 example.com":       "--net example.com:22",
	} {
		r.reset()
		r.AddTraffic(refusedHost(t, command, "example.com"))
		r.wantDenials("connect example.com closed " + want)
	}
}

func TestEachListedProgramHasAPortAndAnOption(t *testing.T) {
	for _, entry := range policies.Notes.Hosts.Ports {
		if port, option := portOf(strings.Fields(entry.Value)[0]); port == 0 || !isOption(option) {
			t.Errorf("%q: got %d and %q", entry.Value, port, option)
		}
	}
}

func TestHarmlessAndIncidentalRefusals(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.Refused(r.process("node"), refusedCall("io_uring_setup"))
	r.AddTraffic(refusedHost(t, "npm test", "harmless.example:443"))
	r.AddTraffic(refusedHost(t, "go build", "incidental.example:443"))
	r.AddTraffic(refusedHost(t, "go build", "needed.example:443"))
	r.AddTraffic(refusedHost(t, "curl", "needed.example:443"))

	const needed = "connect needed.example:443 closed --net needed.example"
	r.wantDenials("connect incidental.example:443 closed --net incidental.example", needed)
	if got := r.describe(r.Summary(true, false).Denials); !slices.Equal(got, []string{needed}) {
		t.Errorf("after a success: got %q", got)
	}
}

func TestConnectionsThatBypassTheGateway(t *testing.T) {
	r := newTestRun(t, "mounted")
	by := r.process("tool")
	r.Dialled(by, "udp", netip.MustParseAddrPort("192.0.2.1:0"), false)
	r.Dialled(by, "udp", netip.MustParseAddrPort("192.0.2.1:123"), false)
	r.Dialled(by, "tcp", netip.MustParseAddrPort("127.0.0.1:5432"), true)
	r.DialledAbstract(by, "@own", false)
	r.DialledAbstract(by, "@outer", true)
	// The command waits for a server of its own.
	r.Dialled(by, "tcp", netip.MustParseAddrPort("127.0.0.1:3000"), true)
	r.Dialled(by, "tcp", netip.MustParseAddrPort("127.0.0.1:3000"), false)
	r.wantDenials("connect 192.0.2.1:123 closed", "connect 127.0.0.1:5432 host --host-port 5432", "connect @outer host")

	var allowed []string
	for _, c := range r.Summary(true, true).Connections {
		if c.Allowed {
			allowed = append(allowed, c.Target)
		}
	}
	if !slices.Equal(allowed, []string{"@own", "127.0.0.1:3000"}) {
		t.Errorf("got %q", allowed)
	}
}

func TestASocketCountsOnlyIfTheHostHasIt(t *testing.T) {
	r := newTestRun(t, "mounted")
	t.Chdir(r.path("~/docs")) // the full path may be too long for a socket
	listener, err := net.Listen("unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	by := r.process("tool ~/docs/socket")
	r.Passed(by, r.view.Dir)
	r.DialledPath(by, r.absent("~/docs/socket"), false)
	r.DialledPath(by, r.absent("~/docs/a"), false)
	r.DialledPath(by, r.absent("~/docs/none"), false)
	r.wantDenials("connect ~/docs/socket host --socket ~/docs/socket")
}

func TestEndingsComeFirstAndSuggestTwiceAsMuch(t *testing.T) {
	r := newTestRun(t, "mounted")
	r.view.Timeout = time.Minute
	r.view.Limits = map[policy.Resource]policy.Limit{policy.Memory: {Amount: 1 << 30}}
	r.Outlived([]string{"/bin/sleep", "9"})
	r.Refused(r.process("gdb"), refusedCall("ptrace"))
	r.Exceeded(nil, policy.Memory)
	r.Exhausted(nil, policy.Disk, 1)
	r.TimedOut(nil)
	r.wantDenials(
		"timeout 1m0s ended --timeout 2m0s",
		"limit memory ended --memory 2GiB",
		"limit disk ended",
		"syscall ptrace closed",
		"background sleep ended",
	)
}

func TestAFloodOfOneKindHidesNoOther(t *testing.T) {
	r := newTestRun(t, "mounted")
	for i := range event.MaxItems + 3 {
		r.Ran(fmt.Sprint("/bin/", i))
		r.Refused(r.process("tool"), refusedCall(fmt.Sprint("call", i)))
	}
	r.Outlived([]string{"sleep"})
	r.Unobserved()
	s := r.Summary(true, true)
	if len(s.Denials) != event.MaxItems+1 || s.Denials[event.MaxItems].Target != "sleep" {
		t.Errorf("got %d denials", len(s.Denials))
	}
	if want := map[string]int{"programs": 3, "denials": 3, "unobserved": 1}; !maps.Equal(s.LeftOut, want) {
		t.Errorf("got %v", s.LeftOut)
	}
}
