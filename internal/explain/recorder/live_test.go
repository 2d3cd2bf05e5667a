package recorder

import (
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

type listeningProcess struct {
	event.Process
	lines []string
}

func (p *listeningProcess) Teller() event.Teller { return p }

func (p *listeningProcess) Tell(line string) { p.lines = append(p.lines, line) }

func (r *testRun) listener(commandLine string) *listeningProcess {
	r.Explain = func(d event.Denial) string { return d.Program + " " + r.short(d.Target) }
	return &listeningProcess{Process: r.process(commandLine)}
}

// announcements returns a function that gives the targets which have been announced so far.
func (r *testRun) announcements() func() []string {
	var targets []string
	r.Announce = func(d event.Denial) { targets = append(targets, r.short(d.Target)) }
	return func() []string {
		r.herald.mu.Lock()
		defer r.herald.mu.Unlock()
		return slices.Clone(targets)
	}
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func refusedLookup(t *testing.T, name string, argv ...string) event.Refusal {
	t.Helper()
	host, err := policy.ParseHost(name)
	if err != nil {
		t.Fatal(err)
	}
	to := policy.Destination{Host: host}
	return event.Refusal{Argv: argv, To: to, Needs: to, Reason: event.ReasonClosed}
}

func TestEachProcessIsShownWhatItWasRefused(t *testing.T) {
	r := newTestRun(t, "mounted")
	first, second := r.listener("tool"), r.listener("other")
	r.Refused(first, refusedCall("ptrace"))
	r.Refused(first, refusedCall("socketpair")) // It is incidental.
	r.Read(first, r.absent("~/docs/a"), true)
	r.Read(first, r.absent("@/scratch/input"), true) // It may be about to be created.
	r.Refused(second, refusedCall("ptrace"))
	wantLines(t, first.lines, "tool ptrace", "tool ~/docs/a")
	wantLines(t, second.lines, "other ptrace")
}

func TestARefusalOfTheGatewayReachesTheProcessThatDialled(t *testing.T) {
	r := newTestRun(t, "mounted")
	announced := r.announcements()
	earlier, curl, other := r.listener("curl x"), r.listener("curl x"), r.listener("wget y")
	for _, by := range []event.Process{earlier, curl, other} {
		r.Dialling(by)
	}
	r.GatewayRefused(refusedLookup(t, "a.example.test", "curl", "x"))
	r.GatewayRefused(refusedLookup(t, "a.example.test"))
	wantLines(t, curl.lines, "curl a.example.test")
	wantLines(t, slices.Concat(earlier.lines, other.lines))
	wantLines(t, announced(), "a.example.test")
}

func TestAnIncidentalConnectionIsAnnouncedOnlyForAWholeAgent(t *testing.T) {
	r := newTestRun(t, "mounted")
	announced := r.announcements()
	r.GatewayRefused(refusedLookup(t, "b.example.test", "npm", "ci"))
	wantLines(t, announced())
	r.view.IsWholeAgent = true
	r.GatewayRefused(refusedLookup(t, "a.example.test", "npm", "ci"))
	wantLines(t, announced(), "a.example.test")
}

func TestADenialIsAnnouncedOnceItIsSure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTestRun(t, "mounted")
		announced := r.announcements()
		by := r.process("tool")
		server := netip.MustParseAddrPort("127.0.0.1:8000")
		r.Refused(by, refusedCall("ptrace"))
		r.Read(by, r.absent("~/docs/a"), true)
		r.Dialled(by, "tcp", server, true)
		r.Dialled(by, "tcp", server, false) // The command's own server has started.
		wantLines(t, announced(), "ptrace")

		time.Sleep(2 * settleTime)
		wantLines(t, announced(), "ptrace", "~/docs/a")

		r.Read(by, r.absent("~/docs/b"), true)
		r.Summary(true, true)
		time.Sleep(2 * settleTime)
		wantLines(t, announced(), "ptrace", "~/docs/a")
	})
}
