package desktop

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const hostile = "-u \"x\" & <a href='y'>\\074\n\x1b"

func TestNotifySendGetsNeitherOptionsNorMarkup(t *testing.T) {
	program, arguments := commandLine("linux", "cordon", hostile)
	want := []string{"--app-name=cordon", "--", "cordon", `-u "x" &amp; &lt;a href='y'&gt;\\074\\n\\x1b`}
	if program != "notify-send" || !slices.Equal(arguments, want) {
		t.Errorf("got %s %q", program, arguments)
	}
}

func TestTheTextIsNoPartOfTheAppleScript(t *testing.T) {
	_, plain := commandLine("darwin", "cordon", "plain")
	program, arguments := commandLine("darwin", "cordon", hostile)
	last := len(arguments) - 1
	if program != "osascript" || !slices.Equal(arguments[:last], plain[:last]) || arguments[last-1] != "cordon" {
		t.Errorf("got %s %q", program, arguments)
	}
}

func TestALongTextIsCut(t *testing.T) {
	_, arguments := commandLine("linux", "cordon", strings.Repeat("é", 10*maxBody))
	if body := arguments[len(arguments)-1]; body != strings.Repeat("é", maxBody)+"…" {
		t.Errorf("got %q", body)
	}
}

func TestNotificationsAreFew(t *testing.T) {
	var n Notifier
	start := time.Now()
	count := func(from, to time.Duration) (shown int) {
		for after := from; after < to; after += time.Second {
			if n.admits(start.Add(after)) {
				shown++
			}
		}
		return shown
	}
	got := []int{count(0, minGap), count(minGap, time.Hour), count(time.Hour, time.Hour+minGap)}
	if want := []int{1, maxPerHour - 1, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
