package audit

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testLog is a log in a temporary directory.
type testLog struct {
	t    *testing.T
	spec *policy.Spec
	dir  string
}

// newLog returns a log with the start entries of the runs "1", "2" and so on.
func newLog(t *testing.T, entries int) testLog {
	spec := &policy.Spec{StateDir: t.TempDir()}
	log := testLog{t, spec, Folder(spec)}
	for i := range entries {
		log.begin(Start{ID: fmt.Sprint(i + 1)})
	}
	return log
}

func (l testLog) begin(start Start) *Log {
	l.t.Helper()
	run, err := Begin(l.spec, start)
	must(l.t, err)
	return run
}

// lines returns those of the first file, each with its newline.
func (l testLog) lines() []string {
	text, err := os.ReadFile(fileName(l.dir, 1))
	must(l.t, err)
	return slices.Collect(strings.Lines(string(text)))
}

func (l testLog) setLines(lines []string) {
	must(l.t, os.WriteFile(fileName(l.dir, 1), []byte(strings.Join(lines, "")), 0o600))
}

func (l testLog) verify() Verdict {
	l.t.Helper()
	verdict, err := Verify(l.dir)
	must(l.t, err)
	return verdict
}

func (l testLog) wantSound(entries, torn int) {
	l.t.Helper()
	if v := l.verify(); v.FaultCount != 0 || v.Entries != entries || v.Torn != torn {
		l.t.Errorf("got %+v, want no fault, %d entries and %d torn lines", v, entries, torn)
	}
}

func (l testLog) runs() (runs []*Run, edited int) {
	l.t.Helper()
	runs, edited, err := Read(l.dir, func(*Start) bool { return true })
	must(l.t, err)
	return runs, edited
}

// withHash completes the text of an entry as a forger would.
func withHash(text string) string { return text + `,"hash":"` + hashOf([]byte(text)) + "\"}\n" }

func withoutHash(line string) string { return line[:strings.LastIndex(line, `,"hash":"`)] }

func TestTheBytesOfAnEntry(t *testing.T) {
	log := newLog(t, 0)
	start := Start{
		ID:   "id",
		Time: time.Date(2030, 1, 2, 3, 4, 5, 60, time.UTC),
		Argv: []string{"a > b && c", "\"\n\x1b\xff"},
	}
	must(t, log.begin(start).Finish(End{ExitCode: 1}))
	runs, _ := log.runs()
	if len(runs) != 1 || !runs[0].Ended {
		t.Fatalf("got %+v", runs)
	}

	lines := log.lines()
	wantStart := `{"version":1,"seq":1,"prev":"","type":"start","id":"id","time":"2030-01-02T03:04:05.00000006Z",` +
		`"user":"","uid":0,"dir":"","workspace":"","session":"","argv":["a > b && c","\"\n\u001b\ufffd"],` +
		`"labels":{},"policy_digest":"","tier":""`
	if lines[0] != withHash(wantStart) {
		t.Errorf("\n got %swant %s", lines[0], withHash(wantStart))
	}
	beforeTime := `{"version":1,"seq":2,"prev":"` + hashOf([]byte(wantStart)) + `","type":"end","id":"id","time":"`
	afterTime := `Z","exit_code":1,"signal":null,"limit":null,"duration_ms":0,"cpu_ms":0,"max_memory_bytes":0,` +
		`"not_enforced":[],"programs":[],"connections":[],"written":[],"renamed":[],"removed":[],"denials":[],` +
		`"left_out":{}`
	if end := withoutHash(lines[1]); !strings.HasPrefix(end, beforeTime) || !strings.HasSuffix(end, afterTime) {
		t.Errorf("\n got %s\nwant %s...%s", end, beforeTime, afterTime)
	}
}

func TestARunIsReadAsItWasWritten(t *testing.T) {
	log := newLog(t, 1)
	start := Start{
		ID: "id", Time: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), User: "dev", UID: 7,
		Dir: "/p/src", Workspace: "/p",
		Session: "default", Argv: []string{"make"}, Labels: map[string]string{"task": "build"}, Policy: "digest",
		Tier: "full", Review: true, Approval: &Approval{"signer", "fingerprint", "statement", "signature"},
	}
	end := End{ExitCode: 143, Signal: new("SIGTERM"), DurationMS: 2, NotEnforced: []string{"x"}, Error: "failed"}
	end.Summary = event.Summary{
		Programs:    []string{"/bin/make"},
		Connections: []event.Connection{{Protocol: "tcp", Volume: &event.Volume{Count: 2}}},
		Written:     []string{"/p/b"},
		Renamed:     []event.Rename{{From: "/p/a", To: "/p/b"}},
		Removed:     []string{"/p/c"},
		Denials:     []event.Denial{{Kind: event.KindEnv, Target: "EDITOR"}},
		LeftOut:     map[string]int{"written": 3},
	}
	must(t, log.begin(start).Finish(end))
	runs, _, err := Read(log.dir, func(s *Start) bool { return s.ID == "id" })
	must(t, err)
	if want := []*Run{{Version: 1, Start: start, Ended: true, End: &end}}; !reflect.DeepEqual(runs, want) {
		t.Errorf("got %+v, want %+v", runs, want)
	}
}

func TestALogOfTheFirstReleaseCanBeContinued(t *testing.T) {
	log := newLog(t, 0)
	must(t, os.CopyFS(log.dir, os.DirFS("testdata/version1")))
	log.begin(Start{ID: "new"})
	log.wantSound(3, 0)
	runs, _ := log.runs()
	if len(runs) != 2 || !runs[0].Ended || runs[1].Ended {
		t.Fatalf("got %+v", runs)
	}
	old := runs[0]
	if old.Labels["agent"] != "test" || len(old.Renamed) != 1 || old.Denials[0].Fix != "--write ~/.bashrc" {
		t.Errorf("got %+v %+v", old.Start, old.End)
	}
}

func TestTamperingIsFound(t *testing.T) {
	edit := func(line string) string { return strings.Replace(line, `"uid":0`, `"uid":1`, 1) }
	forge := func(line string) string { return withHash(withoutHash(edit(line))) }
	for _, c := range []struct {
		name   string
		tamper func(a, b, c string) []string
		want   string
	}{
		{"edited", func(a, b, c string) []string { return []string{a, edit(b), c} }, ":2: this line was edited"},
		{"last edited", func(a, b, c string) []string { return []string{a, b, edit(c)} }, ":3: this line was edited"},
		{"inserted", func(a, b, c string) []string { return []string{a, "x\n", b, c} }, ":2: this line was edited"},
		{"appended", func(a, b, c string) []string { return []string{a, b, c, "{}\n"} }, ":4: this line was edited"},
		{"removed", func(a, _, c string) []string { return []string{a, c} }, ":2: entry 2 is missing before"},
		{"cut off", func(a, _, _ string) []string { return []string{a} }, "the end: entries 2 to 3 are missing"},
		{"repeated", func(a, b, c string) []string { return []string{a, b, b, c} }, ":3: entry 2 comes after entry 2"},
		{"forged", func(a, b, c string) []string { return []string{a, forge(b), c} }, ":3: the entry before this one"},
		{"last forged", func(a, b, c string) []string { return []string{a, b, forge(c)} }, ":3: this entry was"},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := newLog(t, 3)
			log.wantSound(3, 0)
			lines := log.lines()
			log.setLines(c.tamper(lines[0], lines[1], lines[2]))
			if v := log.verify(); v.FaultCount != 1 || !strings.Contains(v.Faults[0], c.want) {
				t.Errorf("got %q, want one fault with %q", v.Faults, c.want)
			}
			log.begin(Start{ID: "later"})
			if log.verify().FaultCount == 0 {
				t.Error("a later run has covered it up")
			}
		})
	}
}

func TestReadLeavesOutAnEditedEntry(t *testing.T) {
	log := newLog(t, 2)
	lines := log.lines()
	log.setLines([]string{strings.Replace(lines[0], `"id":"1"`, `"id":"9"`, 1), lines[1]})
	if runs, edited := log.runs(); edited != 1 || len(runs) != 1 || runs[0].ID != "2" {
		t.Errorf("got %+v and %d edited", runs, edited)
	}
}

func TestACrashIsNoFault(t *testing.T) {
	for _, c := range []struct {
		name                 string
		cutsLine, losesHead  bool
		wantEntries, wantCut int
	}{
		{"in the middle of the line", true, true, 2, 1},
		{"between the line and the head", false, true, 3, 0},
		{"with only the head on the disk", true, false, 2, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := newLog(t, 2)
			oldHead, err := os.ReadFile(log.dir + headFile)
			must(t, err)
			log.begin(Start{ID: "crashing"})
			if c.cutsLine {
				lines := log.lines()
				log.setLines([]string{lines[0], lines[1], lines[2][:40]})
			}
			if c.losesHead {
				must(t, os.WriteFile(log.dir+headFile, oldHead, 0o600))
			}
			log.wantSound(c.wantEntries, c.wantCut)
			log.begin(Start{ID: "later"})
			log.wantSound(c.wantEntries+1, c.wantCut)
		})
	}
}

func TestALostHeadIsReportedAndWrittenAgain(t *testing.T) {
	log := newLog(t, 2)
	must(t, os.Remove(log.dir+headFile))
	if v := log.verify(); v.FaultCount != 1 || !strings.Contains(v.Faults[0], "head is missing") {
		t.Errorf("got %q", v.Faults)
	}
	log.begin(Start{})
	log.wantSound(3, 0)
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	log := newLog(t, 1)
	text, err := os.ReadFile(log.dir + headFile)
	must(t, err)
	must(t, os.WriteFile(log.dir+headFile, bytes.Replace(text, []byte("1 "), []byte("2 "), 1), 0o600))
	if _, err := Begin(log.spec, Start{}); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
	if lines := log.lines(); len(lines) != 1 {
		t.Errorf("got %q", lines)
	}
}

func TestAFullFileIsFollowedByANewOne(t *testing.T) {
	log := newLog(t, 0)
	log.begin(Start{User: strings.Repeat("x", maxFileSize)})
	log.begin(Start{})
	if numbers, err := fileNumbers(log.dir); err != nil || !slices.Equal(numbers, []int{1, 2}) {
		t.Errorf("got %v, %v", numbers, err)
	}
	log.wantSound(2, 0)
}

func TestNoSymlinkIsFollowed(t *testing.T) {
	log := newLog(t, 0)
	must(t, os.Mkdir(log.dir, 0o700))
	must(t, os.Symlink(log.dir+"/elsewhere", fileName(log.dir, 1)))
	if _, err := Begin(log.spec, Start{}); err == nil {
		t.Error("the entry was written")
	}
}
