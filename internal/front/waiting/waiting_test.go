package waiting

import (
	"os"
	"slices"
	"testing"
	"time"
)

func TestRequestsAreListedByAgeUntilTheyExpire(t *testing.T) {
	dir, now := Dir(t.TempDir()+"/requests"), time.Now()
	if requests, err := dir.List(now); requests != nil || err != nil {
		t.Fatalf("a missing directory has %v, %v", requests, err)
	}
	ages := map[string]time.Duration{"new": 0, "old": time.Hour, "removed": 0, "expired": Longest + time.Hour}
	for id, age := range ages {
		if err := dir.Put(id, []byte("text of "+id)); err != nil {
			t.Fatal(err)
		}
		if err := dir.Renew(id, now.Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(string(dir)+"/new.signed", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	dir.Remove("removed")

	requests, err := dir.List(now)
	var texts []string
	for _, r := range requests {
		texts = append(texts, r.Text)
	}
	if err != nil || !slices.Equal(texts, []string{"text of old", "text of new"}) {
		t.Errorf("got %q, %v", texts, err)
	}

	dir.Sweep(now.Add(-Longest))
	if entries, _ := os.ReadDir(string(dir)); len(entries) != 3 {
		t.Errorf("the sweep has left %v", entries)
	}
}
