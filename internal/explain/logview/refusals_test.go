package logview

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
)

func TestTheCommandThatAllowsWorksWhereTheReaderIs(t *testing.T) {
	here := &policy.Spec{Home: "/h", Workspace: "/h/p", Dir: "/h/p"}
	inSub := &audit.Start{Workspace: "/h/p", Dir: "/h/p/sub"}
	elsewhere := &audit.Start{Workspace: "/h/q r", Dir: "/h/q r"}
	host := event.Denial{Kind: event.KindConnect, Target: "a.test", Fix: "--net a.test"}
	for _, c := range []struct {
		denial event.Denial
		run    *audit.Start
		want   string
	}{
		{host, inSub, "cordon allow --net a.test"},
		{host, elsewhere, "(cd ~/'q r' && cordon allow --net a.test)"},
		{event.Denial{Target: "/h/p/sub/f", Fix: "--write f"}, inSub, "(cd ~/p/sub && cordon allow --write f)"},
		{event.Denial{Target: "/h/f", Fix: "--read ~/f"}, inSub, "cordon allow --read ~/f"},
		{event.Denial{Kind: event.KindCommand, Fix: "cordon approve 12"}, elsewhere, "cordon approve 12"},
		{event.Denial{Target: "/h/.ssh"}, inSub, ""},
		{event.Denial{Target: "/x/[redacted]", Fix: "--read /x/[redacted]"}, inSub, ""},
	} {
		if got := allowCommand(c.denial, c.run, here); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAHostileTargetStaysOneWordOnOneLine(t *testing.T) {
	run := endedRun()
	run.Denials = []event.Denial{{
		Kind: event.KindRead, Program: "cat", Reason: event.ReasonHidden, Target: "/x\n\x1b[2J; to allow it: rm",
	}}
	var out strings.Builder
	list := List{Here: &policy.Spec{Home: "/h"}, WithDenials: true, Unwrap: strings.ToUpper}
	if err := list.Print(&out, []*audit.Run{run}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	if len(lines) != 5 || strings.Contains(lines[2], "\x1b") || !strings.HasSuffix(lines[2], "rm' (hidden)") ||
		lines[3] != "    and 2 more; see cordon log show 01234567" {
		t.Errorf("got %q", lines)
	}
}

func TestBacklog(t *testing.T) {
	all := []audit.Refusal{
		{Time: noon, IsRunning: true, Denial: event.Denial{Target: "a"}},
		{Time: noon.Add(time.Hour), Denial: event.Denial{Target: "b"}},
		{Time: noon.Add(2 * time.Hour), Denial: event.Denial{Target: "c"}},
	}
	for _, c := range []struct {
		since time.Time
		last  *int
		want  string
	}{{want: "a"}, {since: noon.Add(time.Minute), want: "bc"}, {last: new(1), want: "c"}, {last: new(0), want: "abc"}} {
		var got string
		for _, r := range Backlog(slices.Clone(all), c.since, c.last) {
			got += r.Target
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
