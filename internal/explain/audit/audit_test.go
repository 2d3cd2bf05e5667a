package audit

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
)

func TestEntriesFollowTheirTags(t *testing.T) {
	now, texts := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), []string{"a\"\n\xff", "b"}
	start := Start{"id", now, "user", 1, "/dir", "/", "default", texts, map[string]string{"k": "v"}, "digest", "full", true, &Approval{"s", "k", "t", "g"}, 2}
	end := End{1, new("SIGTERM"), nil, 2, 3, 4, texts, event.Summary{
		Programs: texts, Connections: []event.Connection{{Protocol: "tcp"}}, Written: texts, Renamed: []event.Rename{{From: "a"}},
		Removed: []string{}, Denials: []event.Denial{{Kind: event.KindEnv}}, LeftOut: map[string]int{},
	}, "error"}
	wantStart, startErr := json.Marshal(start)
	wantEnd, endErr := json.Marshal(struct {
		ID   string    `json:"id"`
		Time time.Time `json:"time"`
		End
	}{"id", now, end})
	if startErr != nil || endErr != nil {
		t.Fatal(startErr, endErr)
	}
	for want, f := range map[string]*fields{string(wantStart): start.fields(), string(wantEnd): end.fields("id", now)} {
		if got := "{" + f.String()[1:] + "}"; got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

// TestVersion1 reads a log as the first release wrote it, and appends to it.
func TestVersion1(t *testing.T) {
	dir := t.TempDir() + "/log"
	if err := os.CopyFS(dir, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	if err := appendEntry(dir, typeStart, Start{ID: "new"}.fields()); err != nil {
		t.Fatal(err)
	}
	if v, err := Verify(dir); err != nil || v.FaultCount > 0 || v.Entries != 3 {
		t.Errorf("%+v, %v", v, err)
	}
	runs, _, err := Read(dir, func(*Start) bool { return true })
	if err != nil || len(runs) != 2 || !runs[0].Ended || runs[1].Ended {
		t.Fatalf("%+v, %v", runs, err)
	}
	if old := runs[0]; old.Labels["agent"] != "test" || len(old.Renamed) != 1 || !strings.HasPrefix(old.Denials[0].Fix, "--write ") {
		t.Errorf("%+v %+v", old.Start, old.End)
	}
}
