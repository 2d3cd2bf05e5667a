package audit

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func denialOf(target string) event.Denial { return event.Denial{Kind: event.KindRead, Target: target} }

func endWith(targets ...string) (end End) {
	for _, target := range targets {
		end.Denials = append(end.Denials, denialOf(target))
	}
	return end
}

func wantNext(t *testing.T, f *Follower, want ...string) []Refusal {
	t.Helper()
	refusals, err := f.Next()
	must(t, err)
	var got []string
	for _, r := range refusals {
		got = append(got, r.Run.ID+" "+r.Target)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	return refusals
}

func everyRun(*Start) bool { return true }

func TestAFollowerGetsEachDenialOnce(t *testing.T) {
	log := newLog(t, 0)
	f := Follow(log.dir, func(s *Start) bool { return s.ID != "other" })
	wantNext(t, f)

	run, other := log.begin(Start{ID: "a"}), log.begin(Start{ID: "other"})
	must(t, run.Denied(denialOf("/one")))
	must(t, other.Denied(denialOf("/unwanted")))
	if got := wantNext(t, f, "a /one"); !got[0].IsRunning {
		t.Error("the run is taken for dead")
	}
	wantNext(t, f)

	must(t, run.Denied(denialOf("/two")))
	must(t, run.Finish(endWith("/one", "/two", "/three")))
	wantNext(t, f, "a /two", "a /three")
	if hostfs.Exists(runningFile(log.dir, "a")) {
		t.Error("the run's file has outlived it")
	}
}

func TestAFollowerWaitsForTheRestOfALine(t *testing.T) {
	log := newLog(t, 0)
	must(t, log.begin(Start{ID: "a"}).Finish(endWith("/one")))
	lines := log.lines()
	log.setLines([]string{lines[0], lines[1][:50]})
	f := Follow(log.dir, everyRun)
	wantNext(t, f)
	must(t, appendToFile(fileName(log.dir, 1), []byte(lines[1][50:])))
	wantNext(t, f, "a /one")
}

func TestAFollowerGoesOnWithAFreshLog(t *testing.T) {
	log := newLog(t, 1)
	f := Follow(log.dir, everyRun)
	wantNext(t, f)
	must(t, os.Rename(log.dir, log.dir+".old"))
	wantNext(t, f)
	must(t, log.begin(Start{ID: "a"}).Finish(endWith("/one")))
	wantNext(t, f, "a /one")
}

func TestAKilledRunKeepsItsDenialsUntilTheyAreSwept(t *testing.T) {
	log := newLog(t, 0)
	killed, living := log.begin(Start{ID: "killed"}), log.begin(Start{ID: "living"})
	grant := Grant{Key: policy.GrantNet, Value: "a.example.test"}
	must(t, killed.Denied(denialOf("/one")))
	must(t, killed.Granted(grant))
	must(t, killed.running.Close())
	must(t, living.Denied(denialOf("/two")))

	runs, _ := log.runs()
	if len(runs[0].Refused()) != 1 || !slices.Equal(runs[0].Grants, []Grant{grant}) {
		t.Errorf("got %+v", runs[0])
	}
	if got := wantNext(t, Follow(log.dir, everyRun), "killed /one", "living /two"); got[0].IsRunning {
		t.Error("the killed run is taken for alive")
	}

	longAgo := time.Now().Add(-2 * keepKilledFor)
	for _, id := range []string{"killed", "living"} {
		must(t, os.Chtimes(runningFile(log.dir, id), longAgo, longAgo))
	}
	must(t, log.begin(Start{ID: "new"}).Denied(denialOf("/three")))
	if ids, _ := runningIDs(log.dir); !slices.Equal(ids, []string{"living", "new"}) {
		t.Errorf("got %q", ids)
	}
}

func TestARunsFileIsRedactedAndBounded(t *testing.T) {
	log := newLog(t, 0)
	log.spec.Env = []policy.Variable{{Name: "API_TOKEN", Value: "dummy-value"}}
	run := log.begin(Start{ID: "a"})
	for range 300 {
		must(t, run.Denied(denialOf("/dummy-value/"+strings.Repeat("x/", 2000))))
	}
	text, err := os.ReadFile(runningFile(log.dir, "a"))
	must(t, err)
	if len(text) == 0 || len(text) > maxRunningSize || strings.Contains(string(text), "dummy-value") {
		t.Errorf("it has %d bytes, and starts with %.200s", len(text), text)
	}
}
