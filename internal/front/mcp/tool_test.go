package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/report"
)

func TestTimeoutFor(t *testing.T) {
	const refused = 0
	for name, c := range map[string]struct {
		policy time.Duration
		asked  *float64
		want   time.Duration
	}{
		"the default":            {time.Minute, nil, 30 * time.Second},
		"a stricter policy":      {time.Second, nil, time.Second},
		"a fraction":             {time.Minute, new(1.5), 1500 * time.Millisecond},
		"the most":               {time.Minute, new(60.0), time.Minute},
		"a tiny one":             {time.Minute, new(1e-9), time.Millisecond},
		"no limit in the policy": {0, new(3600.0), time.Hour},
		"too long":               {time.Minute, new(60.1), refused},
		"zero":                   {time.Minute, new(0.0), refused},
		"negative":               {time.Minute, new(-1.0), refused},
		"an overflow":            {0, new(1e300), refused},
	} {
		s := &Server{spec: &policy.Spec{Timeout: c.policy}}
		got, err := s.timeoutFor(input{Timeout: c.asked})
		if got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestCheckScript(t *testing.T) {
	longest := strings.Repeat("#", maxScriptSize)
	for script, isValid := range map[string]bool{"": true, longest: true, longest + "#": false, "a\x00b": false} {
		if err := checkScript(script); (err == nil) != isValid {
			t.Errorf("a script of %d bytes gives %v", len(script), err)
		}
	}
}

func TestLabels(t *testing.T) {
	s := &Server{template: Call{Labels: map[string]string{"agent": "the user's"}}}
	got := s.labelsFor(strings.Repeat("x", 200))
	if want := map[string]string{"agent": "the user's", "client": strings.Repeat("x", 100)}; !maps.Equal(got, want) {
		t.Errorf("the labels are %v", got)
	}
	if len(s.template.Labels) != 1 {
		t.Errorf("a call has changed the server's labels to %v", s.template.Labels)
	}
	if got := new(Server).labelsFor(""); !maps.Equal(got, map[string]string{"agent": "mcp"}) {
		t.Errorf("without a client the labels are %v", got)
	}
}

func TestDescription(t *testing.T) {
	rules := []policy.Rule{{Path: "/", Access: policy.Hidden}, {Path: "/p", Access: policy.Writable}}
	s := &Server{spec: &policy.Spec{Dir: "/p", Rules: rules, Timeout: 10 * time.Second}}
	const want = "Run a bash script in a sandbox, in /p. The project and the toolchains are there; the user's other " +
		"files and secrets are not. Temporary files last from one call to the next, but no process, variable or cd " +
		"does. There is no network. timeout_seconds is 10 by default, and at most 10. notes and denials say what " +
		"was refused, which only the user can allow. " + untrusted
	if got := s.describe(); got != want {
		t.Errorf("the description is %q", got)
	}
}

func TestTimeoutAdvisesTheArgument(t *testing.T) {
	got := adviseTimeoutArgument(report.Report{
		Denials: []event.Denial{
			{Kind: event.KindWrite, Fix: "--write a"},
			{Kind: event.KindTimeout, Target: "1s", Fix: "--timeout 2s"},
		},
		Notes: []string{"allow it with --write a", "allow it with --timeout 2s"},
	})
	want := []string{"allow it with --write a", "the script timed out after 1s; timeout_seconds allows more"}
	if !slices.Equal(got.Notes, want) || got.Denials[0].Fix == "" || got.Denials[1].Fix != "" {
		t.Errorf("the result is %+v", got)
	}
}

func TestOnlyCordonsOwnFailuresAreErrors(t *testing.T) {
	for name, c := range map[string]struct {
		result  report.Report
		isError bool
	}{
		"the script fails": {report.Report{ExitCode: 1}, false},
		"cordon refuses":   {report.Report{Error: "no"}, true},
		"a limit ends it":  {report.Report{Limit: new("timeout")}, true},
	} {
		if answer := answerFor(c.result); answer.IsError != c.isError {
			t.Errorf("%s: IsError is %v", name, answer.IsError)
		}
	}
}

func TestAnswerIsPlainAndShort(t *testing.T) {
	const red = "\x1b[31mx"
	answer := answerFor(report.Report{
		Stdout: red, Stderr: red, Error: red, Notes: []string{red},
		Written: slices.Repeat([]string{red}, 60),
		Removed: slices.Repeat([]string{strings.Repeat("x", 3000)}, 5),
		Denials: []event.Denial{{Target: red}}, Connections: []event.Connection{{Target: red}},
		LeftOut: map[string]int{"written": 1},
	})
	text := answer.Content[0].Text
	var got output
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(text, "[31m") || got.Stdout != "x" || got.Untrusted != untrusted {
		t.Errorf("the answer is %s", text)
	}
	wantLeftOut := map[string]int{"written": 11, "removed": 3}
	if len(got.Written) != 50 || len(got.Removed) != 2 || !maps.Equal(got.LeftOut, wantLeftOut) {
		t.Errorf("%d written, %d removed, and left out %v", len(got.Written), len(got.Removed), got.LeftOut)
	}
}

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"a\té\n":                       "a\té\n",
		"a\r\nb\rc":                    "a\nb\nc",
		"\x1b[1;31ma\x1b(Bb\u009b0mc":  "abc",
		"\x1b]0;title\aa":              "a",
		"\x1b]8;;link\x1b\\a":          "a",
		"\x1b]no end\nshown":           "\nshown",
		"a\x1b":                        "a",
		"a\x00\b\u202e\U000e0041b\xff": "ab\ufffd",
	} {
		if got := plain(text); got != want {
			t.Errorf("plain(%q) = %q, want %q", text, got, want)
		}
	}
}
