package logview

import (
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
)

var noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.Local)

func endedRun() *audit.Run {
	return &audit.Run{
		Start: audit.Start{
			ID: "0123456789abcdef", Time: noon, Dir: "/h/p/sub", Workspace: "/h/p",
			Argv: []string{"sh", "-c", "a b"}, Labels: map[string]string{"agent": "x"},
		},
		Ended: true,
		End: &audit.End{ExitCode: 124, Limit: new("timeout"), DurationMS: 1500, Summary: event.Summary{
			Denials:     []event.Denial{{Target: "/h/.ssh"}},
			Connections: []event.Connection{{Protocol: "tcp", Target: "a.example:443"}},
			Written:     []string{"/h/p/a\nb"},
			LeftOut:     map[string]int{"denials": 2},
		}},
	}
}

func TestList(t *testing.T) {
	running := &audit.Run{Start: audit.Start{ID: "ab", Time: noon, Dir: "/x", Argv: []string{strings.Repeat("é", 101)}}}
	var out strings.Builder
	list := List{Here: &policy.Spec{Home: "/h"}, WithProject: true, Unwrap: strings.ToUpper}
	err := list.Print(&out, []*audit.Run{endedRun(), running})
	want := "ID        STARTED              EXIT         TOOK  DENIED  PROJECT  LABELS   COMMAND\n" +
		"01234567  2026-01-31 12:00:00  124 timeout  1.5s  3       ~/p      agent=x  A B\n" +
		"ab        2026-01-31 12:00:00  no end             0       /x                "
	if err != nil || !strings.HasPrefix(out.String(), want) || !strings.HasSuffix(out.String(), "é…\n") {
		t.Errorf("got %v and:\n%s", err, &out)
	}
}

func TestShow(t *testing.T) {
	var out strings.Builder
	if err := Show(&out, endedRun(), "/h"); err != nil {
		t.Fatal(err)
	}
	const end = "  and 2 more\nconnections:\n  tcp  a.example:443  refused\nwritten:\n  ~/p/a\\nb\n"
	if got := out.String(); !strings.Contains(got, "sh -c 'a b'\n") || !strings.HasSuffix(got, end) {
		t.Errorf("got:\n%s", got)
	}
}

func TestVerificationDoesNotCallAFaultyLogIntact(t *testing.T) {
	var out strings.Builder
	err := Verification(&out, audit.Verdict{Entries: 9, Faults: []string{"one"}, FaultCount: 3})
	if err != nil || out.String() != "one\nand 2 more faults\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		filter  Filter
		matches bool
	}{
		{Filter{}, true},
		{Filter{Project: &policy.Spec{Workspace: "/h/p"}, Since: noon, Labels: []string{"agent", "agent=x"}}, true},
		{Filter{Project: &policy.Spec{Workspace: "/h/q"}}, false},
		{Filter{Project: &policy.Spec{Dir: "/h/p/sub"}}, false},
		{Filter{Since: noon.Add(time.Second)}, false},
		{Filter{Labels: []string{"agent="}}, false},
		{Filter{Labels: []string{"agent", "task"}}, false},
	} {
		if c.filter.Matches(&endedRun().Start) != c.matches {
			t.Errorf("%+v: want %t", c.filter, c.matches)
		}
	}
}

func TestParseSince(t *testing.T) {
	for text, hoursAgo := range map[string]float64{
		"2h": 2, "90 min ago": 1.5, "today": 12, "yesterday": 36, "2026-01-31": 12, "2026-01-31 11:30": 0.5,
	} {
		if got, err := ParseSince(text, noon); err != nil || noon.Sub(got).Hours() != hoursAgo {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	if got, err := ParseSince("31/01/2026", noon); err == nil {
		t.Errorf("an ambiguous date was read as %v", got)
	}
}
