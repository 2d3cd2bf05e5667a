package news

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"cordon/internal/front/agent/conversations"
)

func newBox(t *testing.T, id string) Box {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	c, err := conversations.New(home+"/state", "claude", id, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return Of(c)
}

func TestAllNotesShareOneLineWhichIsTakenOnce(t *testing.T) {
	box := newBox(t, "one")
	if err := errors.Join(box.Post("first", 1), box.Post("second", 0), box.Post("first", 1)); err != nil {
		t.Fatal(err)
	}
	if got, want := box.TakeLine(), "cordon: first (and 2 more: cordon log --denied)"; got != want {
		t.Errorf("got %q", got)
	}

	box.Reporter().Finish(nil, nil, errors.New("third"))
	var takers sync.WaitGroup
	lines := make([]string, 8)
	for i := range lines {
		takers.Go(func() { lines[i] = box.TakeLine() })
	}
	takers.Wait()
	if got := strings.Join(lines, ""); got != "cordon: third" {
		t.Errorf("got %q", got)
	}
}

func TestALineStaysOneShortLine(t *testing.T) {
	line := Line("a\n\x1b[2J"+strings.Repeat("é", 1000), 0)
	if strings.ContainsAny(line, "\n\x1b\ufffd") || len(line) > 410 || !strings.HasSuffix(line, "é…") {
		t.Errorf("got %q", line)
	}
}

func TestNothingIsLeftForACommandWithoutAConversation(t *testing.T) {
	box := newBox(t, "")
	box.Reporter().Finish(nil, nil, errors.New("failed"))
	if got := box.TakeLine(); got != "" {
		t.Errorf("got %q", got)
	}
}
