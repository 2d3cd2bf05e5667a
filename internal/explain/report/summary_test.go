package report

import (
	"maps"
	"slices"
	"testing"

	"cordon/internal/base/event"
)

func TestSetSummary(t *testing.T) {
	var r Report
	r.SetSummary(event.Summary{
		Written: []string{"/p/a/b", "/p", "/project/c"},
		LeftOut: map[string]int{"written": 2, "removed": 0, "programs": 5},
	}, "/p")
	if want := []string{"a/b", "/p", "/project/c"}; !slices.Equal(r.Written, want) {
		t.Errorf("written is %q, want %q", r.Written, want)
	}
	if !maps.Equal(r.LeftOut, map[string]int{"written": 2}) {
		t.Errorf("left_out is %v", r.LeftOut)
	}
	if r.Removed == nil || r.Denials == nil || r.Connections == nil {
		t.Errorf("a list would be null in JSON: %#v", r)
	}
}
