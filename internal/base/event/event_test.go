package event

import (
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

func TestAListKeepsEachItemOnce(t *testing.T) {
	var list List[string]
	if list.All() == nil || list.Has("a") {
		t.Errorf("the empty list is %#v", list.All())
	}
	added := []bool{list.Add("b", 1), list.Add("a", 1), list.Add("b", 1)}
	if !slices.Equal(added, []bool{true, true, false}) || !slices.Equal(list.Items, []string{"b", "a"}) {
		t.Errorf("got %v and %q", added, list.Items)
	}
	list.Remove("b", 1)
	if !list.Add("b", maxBytes-1) || !slices.Equal(list.Items, []string{"a", "b"}) {
		t.Errorf("the item or its room did not come back: %q", list.Items)
	}
	if list.Add("c", 1) || list.LeftOut != 1 {
		t.Errorf("the bound on bytes did not hold: %q", list.Items)
	}
}

func TestAListIsBounded(t *testing.T) {
	var list List[int]
	for i := range maxHashes + 5 {
		list.Add(i, 1)
	}
	list.Add(MaxItems+1, 1) // it was left out, and is recognised
	if len(list.Items) != MaxItems || len(list.seen) != maxHashes || list.LeftOut != maxHashes+5-MaxItems {
		t.Errorf("got %d items, %d hashes and %d left out", len(list.Items), len(list.seen), list.LeftOut)
	}
}

func TestWhichChangesFail(t *testing.T) {
	failIfAbsent, failIfPresent := []Change{Write, Adjust, Remove}, []Change{Make, MakeFolder}
	for change := Write; change <= Replace; change++ {
		if got := change.Fails(Place{}); got != slices.Contains(failIfAbsent, change) {
			t.Errorf("change %d of a missing file: got %t", change, got)
		}
		if got := change.Fails(Place{Exists: true}); got != slices.Contains(failIfPresent, change) {
			t.Errorf("change %d of a file that exists: got %t", change, got)
		}
	}
}

func TestADenialHasOnlyItsDocumentedJSONFields(t *testing.T) {
	got, err := json.Marshal(Denial{Kind: KindRead, Detail: "d"})
	const want = `{"kind":"read","target":"","program":"","reason":"","rule":"","fix":"","detail":"d"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRefusedCommand(t *testing.T) {
	for _, c := range []struct {
		words, pattern string
		needsApproval  bool
		wantTarget     string
		wantReason     Reason
	}{
		{"git push", "git push *", false, "git push", ReasonDenied},
		{"git push origin dummy-token", "git push *", true, "git push origin …", ReasonApproval},
		{"curl -u dummy-token", "", false, "curl -u …", ReasonUnlisted},
		{"rm a" + shell.Unknown, "rm *", false, "rm a…", ReasonDenied},
	} {
		verdict := policy.CommandVerdict{NeedsApproval: c.needsApproval}
		verdict.Pattern = c.pattern
		d := RefusedCommand(strings.Fields(c.words), verdict)
		if d.Kind != KindCommand || d.Target != c.wantTarget || d.Reason != c.wantReason || d.Detail != c.pattern {
			t.Errorf("%q: got %+v", c.words, d)
		}
	}
}

func TestProgramOf(t *testing.T) {
	long := strings.Repeat("x", 100)
	for argv0, want := range map[string]string{
		"/usr/bin/git": "git", "nginx:": "nginx", "": "a process", long: long[:64],
	} {
		if got := ProgramOf([]string{argv0, "argument"}); got != want {
			t.Errorf("%q: got %q", argv0, got)
		}
	}
}

func destination(port uint16) policy.Destination {
	return policy.Destination{Host: policy.HostAt(netip.MustParseAddr("192.0.2.1")), Port: port}
}

func TestOnlySomeRefusalsSuggestARule(t *testing.T) {
	for _, c := range []struct {
		verdict      policy.Verdict
		wantReason   Reason
		wantsSuggest bool
	}{
		{policy.Verdict{Objection: policy.Unlisted}, ReasonClosed, true},
		{policy.Verdict{Objection: policy.PrivateAddress}, ReasonAddress, true},
		{policy.Verdict{Objection: policy.LoopbackAddress}, ReasonAddress, true},
		{policy.Verdict{Objection: policy.Denied}, ReasonDenied, false},
		{policy.Verdict{Objection: policy.LinkLocalAddress}, ReasonAddress, false},
	} {
		refusal := Objected(nil, destination(80), c.verdict)
		if refusal.Reason != c.wantReason || (refusal.Needs == destination(80)) != c.wantsSuggest {
			t.Errorf("%+v: got %+v", c.verdict, refusal)
		}
	}
}

func TestTrafficSumsUpEachDestination(t *testing.T) {
	var traffic Traffic
	var running sync.WaitGroup
	for range 10 {
		running.Go(func() {
			meter := traffic.Count("tcp", destination(443), true)
			meter.Sent.Add(1)
			meter.Received.Add(2)
			traffic.Fail(meter, errors.New(strings.Repeat("x", 1000)))
			traffic.Refuse("tcp", Refusal{Argv: []string{"curl"}, To: destination(22)})
		})
	}
	running.Wait()
	traffic.Refuse("tcp", Refusal{Argv: []string{"ssh"}, To: destination(22)})

	allowed, refused := ConnectionTo("tcp", destination(443), true), ConnectionTo("tcp", destination(22), false)
	allowed.Volume = &Volume{Count: 10, Sent: 10, Received: 20}
	allowed.Error = strings.Repeat("x", 300)
	refused.Volume = &Volume{Count: 11}
	report := traffic.Report()
	if !reflect.DeepEqual(report.Connections, []Connection{allowed, refused}) || len(report.Refusals) != 2 {
		t.Errorf("got %+v", report)
	}
}

func TestAFloodOfRefusalsHidesNothingThatGotOut(t *testing.T) {
	var traffic Traffic
	for port := range uint16(MaxItems + 7) {
		traffic.Refuse("tcp", Refusal{To: destination(port)})
	}
	traffic.Count("tcp", destination(443), true)
	report := traffic.Report()
	if !report.Connections[0].Allowed || report.ConnectionsLeftOut != 7 || report.RefusalsLeftOut != 7 {
		t.Errorf("got %+v first, and %d and %d left out",
			report.Connections[0], report.ConnectionsLeftOut, report.RefusalsLeftOut)
	}
}

func TestMapLeavesTheOriginalAlone(t *testing.T) {
	original := Summary{Written: []string{"a"}, Denials: []Denial{{Target: "b", Rule: "c"}}}
	mapped := original.Map(strings.ToUpper)
	if mapped.Written[0] != "A" || mapped.Denials[0] != (Denial{Target: "B", Rule: "c"}) || mapped.Removed == nil {
		t.Errorf("got %+v", mapped)
	}
	if original.Written[0] != "a" || original.Denials[0].Target != "b" {
		t.Errorf("the original is now %+v", original)
	}
}
