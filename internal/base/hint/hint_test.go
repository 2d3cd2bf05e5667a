package hint

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestNearest(t *testing.T) {
	choices := []string{"read", "write", "hide", "ride", "timeout"}
	for word, want := range map[string]string{
		"raed":     "read",
		"WRITE":    "write",
		"timeouts": "timeout",
		"ride":     "ride", // The closest wins, although an earlier one is close too.
		"side":     "hide", // Of two equally close, the first wins.
		"network":  "",
		"":         "",
	} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestEditDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{
		{"kitten", "sitting"}: 3, {"", "abc"}: 3, {"ab", "ba"}: 2, {"a", "a"}: 0,
	} {
		if editDistance(pair[0], pair[1]) != want || editDistance(pair[1], pair[0]) != want {
			t.Errorf("the distance between %q is not %d", pair, want)
		}
	}
}

func TestWrapKeepsTheError(t *testing.T) {
	err := fmt.Errorf("cannot start: %w", Wrap(fs.ErrNotExist, "install it"))
	hinted, ok := errors.AsType[*Error](err)
	if !ok || hinted.Hint != "install it" {
		t.Errorf("the advice is lost: %#v", err)
	}
	if !errors.Is(err, fs.ErrNotExist) || err.Error() != "cannot start: file does not exist" {
		t.Errorf("the error became %v", err)
	}
}
