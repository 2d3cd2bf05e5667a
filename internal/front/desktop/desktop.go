// Package desktop shows a notification on the user's desktop, where there is a program for that.
//
// A confined command chooses a part of the text, and how often there is a reason to notify. So the text is never
// taken for an option, a script or markup, and the notifications are few.
package desktop

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/base/unconfined"
	"cordon/internal/explain/display"
)

const (
	// A notification comes at least minGap after the one before, and at most maxPerHour times an hour.
	minGap     = 10 * time.Second
	maxPerHour = 20
	// maxBody is the most characters that a notification shows.
	maxBody = 300
	timeout = 5 * time.Second
)

// A Notifier shows the notifications of one run. It is safe for concurrent use.
type Notifier struct {
	// Find prepares a program to run outside the sandbox. It must refuse one that a command could have written.
	Find func(argv []string) (policy.UnconfinedCommand, error)

	mu sync.Mutex
	// shown has the times of the last hour's notifications.
	shown []time.Time
}

// Show shows body, which may be hostile, under a title of cordon's own. It does not wait. It does nothing if there have
// been too many notifications, or if there is no desktop.
func (n *Notifier) Show(title, body string) {
	if !n.admits(time.Now()) {
		return
	}
	go func() {
		program, arguments := commandLine(runtime.GOOS, title, body)
		command, err := n.Find([]string{program})
		if err != nil {
			return
		}
		command.Argv = append(command.Argv, arguments...)
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		_, _ = unconfined.Output(ctx, command) // It fails in a session that has no desktop, which needs no message.
	}()
}

func (n *Notifier) admits(now time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shown = slices.DeleteFunc(n.shown, func(t time.Time) bool { return now.Sub(t) >= time.Hour })
	isTooSoon := len(n.shown) > 0 && now.Sub(n.shown[len(n.shown)-1]) < minGap
	if isTooSoon || len(n.shown) == maxPerHour {
		return false
	}
	n.shown = append(n.shown, now)
	return true
}

// commandLine returns the command that shows a notification on a system, which is a value of GOOS.
func commandLine(system, title, body string) (program string, arguments []string) {
	if characters := []rune(body); len(characters) > maxBody {
		body = string(characters[:maxBody]) + "…"
	}
	body = display.Printable(body)
	if system == "darwin" {
		// The texts are arguments of the script, and no part of it. The options end at the title.
		return "osascript", []string{
			"-e", "on run argv",
			"-e", "display notification (item 2 of argv) with title (item 1 of argv)",
			"-e", "end run",
			title, body,
		}
	}
	// notify-send expands C's escapes in the body, and the desktop then reads it as markup.
	body = strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(body)
	return "notify-send", []string{"--app-name=cordon", "--", title, body}
}
