//go:build agents && linux

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience is how long a test waits for an agent, which can take long to start on a loaded machine.
const patience = 2 * time.Minute

// A terminal is a tmux window in which a program runs, and at which the test plays the person.
type terminal struct {
	*lab
	socket   string
	isClosed bool
}

// openTerminal starts a program in a new terminal. It is wide and high, so that no line wraps or scrolls away.
func (l *lab) openTerminal(argv ...string) *terminal {
	l.T.Helper()
	l.Need("tmux")
	t := &terminal{lab: l, socket: l.TempDir(l.Top) + "/tmux"}
	// Whatever the program starts inherits this variable, by which close knows when all of it has ended.
	t.tmux(slices.Concat(
		[]string{"start-server", ";", "set", "-g", "remain-on-exit", "on", ";"},
		[]string{"new-session", "-d", "-x", "200", "-y", "150", "env", t.mark()}, argv)...)
	l.T.Cleanup(t.close)
	return t
}

// open starts the agent's full-screen interface, with the words of front before its name.
func (l *lab) open(front []string) *terminal {
	l.T.Helper()
	t := l.openTerminal(slices.Concat(front, []string{l.name}, l.arguments)...)
	t.waitFor(l.prompt)
	return t
}

func (t *terminal) tmux(args ...string) string {
	return t.Finish(t.Command("tmux", append([]string{"-S", t.socket}, args...)...)).Stdout
}

func (t *terminal) mark() string { return "TEST_TERMINAL=" + filepath.Base(filepath.Dir(t.socket)) }

// close hangs up, and waits for the program's end, since that may still write to the home directory.
func (t *terminal) close() {
	if t.isClosed {
		return
	}
	t.isClosed = true
	if t.T.Failed() {
		t.T.Log("the screen:\n" + t.screen())
	}
	pid := strings.TrimSpace(t.tmux("display-message", "-p", "#{pane_pid}"))
	t.tmux("kill-server")
	t.waitUntil("the program has ended", func() bool {
		status := t.Read("/proc/" + pid + "/status")
		return status == "" || strings.Contains(status, "State:\tZ")
	})
	// Codex starts a daemon that is meant to outlive the terminal.
	t.waitUntil("all that it started has ended", func() bool {
		left := t.processes()
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended meanwhile.
		}
		return len(left) == 0
	})
}

// processes returns those that were started in this terminal.
func (t *terminal) processes() (pids []int) {
	entries, err := os.ReadDir("/proc")
	t.Check(err)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && strings.Contains(t.Read("/proc/"+entry.Name()+"/environ"), t.mark()+"\x00") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// screen returns the lines that the terminal shows, without the empty ones.
func (t *terminal) screen() string {
	var text strings.Builder
	for line := range strings.Lines(t.tmux("capture-pane", "-p", "-J")) {
		if strings.TrimSpace(line) != "" {
			fmt.Fprintln(&text, strings.TrimRight(line, " \n"))
		}
	}
	return text.String()
}

func (t *terminal) shows(text string) bool { return strings.Contains(t.screen(), text) }

// waitUntil is Eventually with more patience, and with fewer polls, since each may start tmux.
func (l *lab) waitUntil(what string, holds func() bool) {
	l.T.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (t *terminal) waitFor(text string) {
	t.T.Helper()
	t.waitUntil(fmt.Sprintf("the screen shows %q", text), func() bool { return t.shows(text) })
}

// repeat does something until it has had its effect. An agent drops keys while it starts, and takes an Enter that
// comes right after other keys for a part of pasted text.
func (t *terminal) repeat(what string, pause time.Duration, act func(), hasWorked func() bool) {
	t.T.Helper()
	var last time.Time
	t.waitUntil(what, func() bool {
		if hasWorked() {
			return true
		}
		if time.Since(last) > pause {
			act()
			last = time.Now()
		}
		return false
	})
}

func (t *terminal) press(keys ...string) { t.tmux(append([]string{"send-keys"}, keys...)...) }

// enter types a line, and presses Enter until it has had its effect.
func (t *terminal) enter(line string, hasWorked func() bool) {
	t.T.Helper()
	// The first try may have arrived after all, so each begins by clearing the line.
	typeLine := func() {
		t.press("C-u")
		t.press("-l", line)
	}
	t.repeat("the agent takes keys", 2*time.Second, typeLine, func() bool { return t.shows(line) })
	t.repeat(line+" has had its effect", time.Second, func() { t.press("Enter") }, hasWorked)
}

// pressUntil presses a key in a dialog. It is slow to press again, since a key too many would choose something else.
func (t *terminal) pressUntil(key string, hasWorked func() bool) {
	t.T.Helper()
	t.repeat(key+" has had its effect", 5*time.Second, func() { t.press(key) }, hasWorked)
}

// isSelected reports whether a dialog's cursor is on this choice.
func (t *terminal) isSelected(choice string) bool {
	return regexp.MustCompile(`[❯›●] (◯ |\d\. )?` + regexp.QuoteMeta(choice) + `(  |\n)`).MatchString(t.screen())
}

// choose moves the cursor through these choices, from the first, and takes the last.
func (t *terminal) choose(choices ...string) {
	t.T.Helper()
	t.waitUntil("the first choice is selected", func() bool { return t.isSelected(choices[0]) })
	for _, choice := range choices[1:] {
		t.pressUntil("Down", func() bool { return t.isSelected(choice) })
	}
	t.pressUntil("Enter", func() bool { return !t.isSelected(choices[len(choices)-1]) })
}

// newConversation ends the conversation, of which the last errand must be done. The agent's process stays.
func (t *terminal) newConversation() {
	t.T.Helper()
	t.enter("/clear", func() bool { return !errandPrompt.MatchString(t.screen()) })
	t.waitFor(t.prompt)
}

// begin types the prompt of a new errand, and returns once the model has it.
func (t *terminal) begin(steps ...step) *errand {
	t.T.Helper()
	e := t.model.newErrand(steps...)
	t.enter(e.prompt(), func() bool { return strings.Contains(t.model.hasHeard(), e.prompt()) })
	return e
}

// finish waits for the end of an errand's turn, and returns the result of each step.
func (t *terminal) finish(e *errand) []string {
	t.T.Helper()
	t.waitFor(e.lastWords())
	results, _ := t.model.progress(e)
	return results
}

// do has the model take steps that need no answer from the person.
func (t *terminal) do(steps ...step) []string {
	t.T.Helper()
	return t.finish(t.begin(steps...))
}
