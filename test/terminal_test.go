//go:build linux

package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/test/world"
)

// A screen adds to a [world.Screen] what the tests of a shell's jobs need.
type screen struct {
	*world.Screen
	w *world.World
}

func onTerminal(w *world.World, cmd *exec.Cmd) *screen { return &screen{w.StartOnTerminal(cmd), w} }

const prompt = "outer> "

// atPrompt starts an interactive bash without cordon, and waits for its prompt.
func atPrompt(w *world.World) *screen {
	w.Setenv("PS1", prompt)
	s := onTerminal(w, w.Command("bash", "--norc", "--noediting", "-i"))
	s.expect(prompt)
	s.press("stty -echo\n").expect(prompt)
	return s
}

func (s *screen) press(keys string) *screen {
	s.Type(keys)
	return s
}

// expect waits for text, and returns what came before it.
func (s *screen) expect(text string) string {
	s.w.T.Helper()
	return s.Await(text)
}

func (s *screen) wantStatus(status string) {
	s.w.T.Helper()
	s.expect(prompt)
	s.press("echo status=$?\n").expect("status=" + status + "\r\n" + prompt)
}

// jobs are the places that cordon can have in a shell's job. Each returns the line to type for a command.
var jobs = map[string]func(command string) string{
	"alone":       func(command string) string { return command + "\n" },
	"in a pipe":   func(command string) string { return command + " | (trap '' INT; cat)\n" },
	"in a script": func(command string) string { return "(trap : INT; " + command + "; exit $?)\n" },
}

func eachJob(t *testing.T, test func(s *screen, line func(string) string)) {
	t.Helper()
	for name, line := range jobs {
		t.Run(name, func(t *testing.T) {
			world.Each(t, func(w *world.World) { test(atPrompt(w), line) })
		})
	}
}

func TestCtrlCAndResize(t *testing.T) {
	eachJob(t, func(s *screen, line func(string) string) {
		s.press(line("cordon probe signals")).expect("ready")
		for columns := range uint16(5) {
			s.press("\x03").expect("got interrupt")
			s.w.Check(pty.Setsize(s.Keyboard, &pty.Winsize{Rows: 30, Cols: 100 + columns}))
			if between := s.expect("got window changed"); strings.Contains(between, "got") {
				s.w.T.Fatalf("a signal came twice: %q", between)
			}
		}
	})
}

func TestCtrlCEndsALoop(t *testing.T) {
	world.Each(t, func(w *world.World) {
		s := atPrompt(w)
		s.press(`bash -c 'for i in 1 2; do cordon sh -c "echo round $i; exec sleep 30"; done'` + "\n").expect("round 1")
		s.press("\x03").wantStatus("130")
	})
}

func TestCtrlZAndFg(t *testing.T) {
	eachJob(t, func(s *screen, line func(string) string) {
		s.press(line(`cordon sh -c 'echo ready; while read a; do echo "read $a"; done' ` + s.w.Top)).expect("ready")
		for _, word := range []string{"one", "two", "three"} {
			s.press("\x1a").expect("Stopped")
			s.expect(prompt)
			// Until the shell inside has stopped, it would read what is typed next.
			s.w.Eventually("cordon and its command have stopped", func() bool {
				return len(slices.DeleteFunc(processesWith(s.w.Top), func(pid int) bool {
					return proc.Field(pid, "State") != "T (stopped)"
				})) >= 2
			})
			s.press("fg\n").expect("done")
			s.press(word + "\n").expect("read " + word)
		}
		s.press("\x04").wantStatus("0")
	})
}

func TestBackgroundJobWaitsForTheTerminal(t *testing.T) {
	world.Each(t, func(w *world.World) {
		s := atPrompt(w)
		s.press("set -b; cordon sed 's/^/read /;q' &\n").expect("Stopped")
		s.press("fg\n").expect("sed")
		s.press("this\n").expect("read this")
		s.wantStatus("0")

		// fg on a job that is running gives it the terminal, but sends it no SIGCONT.
		s.press(`cordon sh -c 'echo ready; until [ -e go ]; do sleep 0.01; done; sed "s/^/read /;q"' &` + "\n").
			expect("ready")
		s.press("fg\n").expect("sed")
		w.Write("go", "")
		s.press("that\n").expect("read that")
	})
}

func TestStoppingDoesNotEscapeALimit(t *testing.T) {
	world.Each(t, func(w *world.World) {
		s := atPrompt(w)
		s.press(`cordon --pids 500 sh -c 'sh -c "sleep 1; echo > went-on" & kill -STOP $$; wait'` + "\n").
			expect("Stopped")
		s.press("sleep 1.5; test ! -e went-on && fg && test -e went-on\n").wantStatus("0")
	})
}

func TestStoppingDoesNotEscapeTheTimeout(t *testing.T) {
	world.Each(t, func(w *world.World) {
		// Here no interactive shell exists that could continue a stopped job.
		onTerminal(w, w.Command("sh", "-c", `cordon --timeout 0.3 sh -c 'kill -STOP $$'; echo status=$?`)).
			expect("status=124")
		w.Need("python3")
		const asAJob = `python3 -c 'import os, subprocess, sys; ` +
			`print("status=%d" % subprocess.call(sys.argv[1:], preexec_fn=os.setpgrp))'`
		onTerminal(w, w.Command("sh", "-c", asAJob+` cordon --timeout 0.3 sh -c 'kill -STOP $$'`)).expect("status=124")
		onTerminal(w, w.Command("sh", "-c", `cordon sh -c '(sleep 0.1; sleep 0.1; kill -CONT $$) & kill -STOP $$; `+
			`wait'; echo status=$?`)).expect("status=0")
	})
}

func TestTheTimeoutRunsOnWhileCordonIsStopped(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	cmd := w.Command("cordon", "--timeout", "3s", "-c", "sleep 0.1; echo ready; sleep 5.4; echo survived")
	s := onTerminal(w, cmd)
	s.expect("ready")
	w.Check(cmd.Process.Signal(unix.SIGSTOP))
	time.Sleep(3 * time.Second)
	w.Check(cmd.Process.Signal(unix.SIGCONT))
	if shown := s.expect("cordon: "); strings.Contains(shown, "survived") {
		t.Errorf("the terminal shows %q", shown)
	}
}

func TestTerminalDevices(t *testing.T) {
	world.Each(t, func(w *world.World) {
		s := atPrompt(w)
		s.press(`cordon -c 'echo by name > "$(tty)" && echo by tty > /dev/tty && echo by stderr > /dev/stderr && ` +
			`stty size'` + "\n")
		s.expect("by name\r\nby tty\r\nby stderr\r\n24 200")
		s.press(`echo | cordon -c 'echo asking; read a < /dev/tty; echo "read $a"'` + "\n").expect("asking")
		s.press("yes\n").expect("read yes")
		s.wantStatus("0")
	})
}

func TestScriptAndLess(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("script", "less")
		w.Cordon("script", "-qec", "tty", "/dev/null").Works().Says("/dev/pts/")
		w.Bare("seq 1000 > numbers").Works()
		s := atPrompt(w)
		for _, line := range []string{"cordon less numbers", "cordon cat numbers | less", "cat numbers | cordon less"} {
			s.press(line + "\n").expect("23")
			s.press("G").expect("1000")
			time.Sleep(200 * time.Millisecond) // less overlooks a signal that comes just before it reads a key
			s.press("\x1a").expect("Stopped")
			s.press("fg\n").expect("1000")
			s.press("q").wantStatus("0")
		}
	})
}

func TestInteractiveShell(t *testing.T) {
	const inner = "inner> "
	for name, line := range map[string]string{
		"bash": "cordon --env PS1='inner> ' bash --norc --noediting -i\n",
		"sh":   "cordon --env PS1='inner> ' sh -i\n",
		"bash in a script": `sh -c 'cordon --env PS1="inner> " bash --norc --noediting -i; s=$?; ` +
			`stty size >/dev/null && stty -echo && exit $s'` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			world.Each(t, func(w *world.World) {
				s := atPrompt(w)
				shown := s.press(line).expect(inner)
				s.press("sed -u 's/^/read /'\n").press("one\n")
				s.expect("read one")
				s.press("\x1a").expect("Stopped")
				s.expect(inner)
				s.press("fg\n").expect("sed")
				s.press("two\n").expect("read two")
				s.press("\x03").expect(inner)
				shown += s.press("exit 4\n").expect(prompt)
				s.press("echo status=$?\n").expect("status=4")
				if strings.Contains(shown, "job control") || strings.Contains(shown, "process group") {
					w.T.Errorf("the shell complained: %q", shown)
				}
			})
		})
	}
}

func TestReopeningStreams(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("~/in", "input\n")
		w.Bare(`cordon -c 'cat /dev/stdin > /dev/stderr' < ~/in 2> ~/log; cat ~/log`).Prints("input\n")
		w.Bare(`cordon -c 'echo piped > /dev/stderr' 2>&1 | cat`).Prints("piped\n")
		w.Confined(`diff <(echo a) <(echo a) && cat <(echo b)`).Prints("b\n")
		w.Bare(`cordon cat <(echo a)`).Fails().Says("inside a -c script")

		// A stream can be reopened only in the mode in which it is already open.
		const overwrite = `-c 'echo changed > /dev/stdin' < ~/in`
		w.Bare("cordon " + overwrite).Fails()
		w.Bare("cat ~/in; bash " + overwrite + "; cat ~/in").Prints("input\nchanged\n")
	})
}
