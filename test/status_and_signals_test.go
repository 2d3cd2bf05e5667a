//go:build linux

package test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"cordon/test/world"
)

func TestArgumentsPassUntouched(t *testing.T) {
	args := []string{"", " ", `"a'b"`, "!", "$HOME", "a\nb", "\xff\xfe", "--json", "--", "-c", "*"}
	want := fmt.Sprintf("%q\n", args)
	world.Each(t, func(w *world.World) {
		w.Cordon(append([]string{"probe", "args"}, args...)...).Prints(want)
		w.Cordon(append([]string{"--quiet", "--", "probe", "args"}, args...)...).Prints(want)
		w.Cordon(append([]string{"-c", `probe args "$@"`, "name"}, args...)...).Prints(want)
		w.Confined("cat <<'END'\n$a `b` !c \\\nEND").Prints("$a `b` !c \\\n")
	})
}

func TestProgramLookup(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Bare(`echo 'echo "$0 $1"' > plain; chmod +x plain; touch data; mkdir bin; cp plain bin/tool; touch bin/true`).
			Works()
		w.Cordon("./plain", "one").Prints("./plain one\n")
		w.Cordon("./data").Exits(126).Says("cannot execute")
		w.Cordon("./bin").Exits(126)
		w.Cordon("no-such-program").Exits(127).Says("command not found")
		w.Cordon("").Exits(127)
		hidden := 127
		if w.Lacks("file_names") {
			hidden = 126
		}
		w.Cordon(w.Write("~/elsewhere/tool", "#!/bin/sh\n")).Exits(hidden).Says("--read ~/elsewhere/tool")
		w.Cordon(w.Write("orphan", "#!/no/such/shell\n")).Exits(127).Says("interpreter")

		w.Setenv("PATH", "bin:"+w.Getenv("PATH"))
		w.Cordon("tool", "two").Prints("bin/tool two\n")
		// The search of PATH must go on past a file that is not executable.
		w.Cordon("true").Works()
	})
}

func TestStatus(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Confined("exit 7").Exits(7)
		for _, signal := range []syscall.Signal{
			syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT, syscall.SIGSEGV, syscall.SIGPIPE, 40,
		} {
			if o := w.Cordon("sh", "-c", fmt.Sprintf("kill -%d $$", signal)); o.Signal != signal || o.Stderr != "" {
				w.T.Errorf("want a silent death by signal %d from %v", signal, o)
			}
		}
		w.Bare(`cordon yes | head -1; echo "${PIPESTATUS[0]}"`).Prints("y\n141\n")
		w.Bare(`ulimit -c "$(ulimit -Hc)"; cordon sh -c 'kill -ABRT $$'; ls`).Prints("")
	})
}

func TestBinaryStreams(t *testing.T) {
	var data bytes.Buffer
	for i := range 1 << 20 {
		data.WriteByte(byte(i * 7))
	}
	world.Each(t, func(w *world.World) {
		cmd := w.Command("cordon", "cat")
		cmd.Stdin = bytes.NewReader(data.Bytes())
		if o := w.Finish(cmd); o.Code != 0 || o.Stdout != data.String() {
			w.T.Errorf("exit %d; %d bytes came back for %d", o.Code, len(o.Stdout), data.Len())
		}
	})
}

func TestInheritedState(t *testing.T) {
	const show = `sh -c 'umask; ulimit -Sn; ulimit -Hn; ulimit -s; id -u; id -g; pwd; hostname; nice; ` +
		`grep -E "^Sig(Ign|Blk)" /proc/self/status'`
	world.Each(t, func(w *world.World) {
		for _, setup := range []string{"", "umask 077; ulimit -Sn 77; nohup nice ", "trap '' INT TSTP; "} {
			w.Bare(setup + "cordon " + show).Prints(w.Bare(setup + show).Works().Stdout)
		}
		w.Bare(`umask 777; cordon sh -c 'umask 022; touch "${TMPDIR:-/tmp}/kept" ~/.y && ls /usr >/dev/null'`).Works()
		w.Bare(`cordon sh -c 'echo done >&2' <&- >&-`).Works().Says("done")
	})
}

func TestHandlersFinishTheirCleanUp(t *testing.T) {
	world.Each(t, func(w *world.World) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			cmd := w.Command("cordon", "-c",
				`trap 'sleep 0.3; echo cleaned; exit 3' INT TERM; echo ready; while :; do sleep 0.05; done`)
			out := w.StartReady(cmd)
			w.Check(cmd.Process.Signal(signal))
			w.WantLine(out, "cleaned")
			_ = cmd.Wait()
			if cmd.ProcessState.ExitCode() != 3 {
				w.T.Errorf("after %v: %v", signal, cmd.ProcessState)
			}
		}
	})
}

func TestEachSignalArrivesOnce(t *testing.T) {
	world.Each(t, func(w *world.World) {
		// With setsid, the command leaves the process group that it shares with cordon.
		for _, args := range [][]string{{"probe", "signals"}, {"setsid", "probe", "signals"}} {
			if args[0] == "setsid" && w.Lacks("signals_through_terminal") {
				// Here the command already leads a process group, so setsid would fork.
				continue
			}
			cmd := w.Command("cordon", args...)
			out := w.StartReady(cmd)
			for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
				for _, target := range []int{cmd.Process.Pid, -cmd.Process.Pid} {
					w.Check(syscall.Kill(target, signal))
					w.WantLine(out, "got "+signal.String())
					// If the signal had been delivered twice, the second copy would arrive before this one.
					w.Check(cmd.Process.Signal(syscall.SIGWINCH))
					w.WantLine(out, "got "+syscall.SIGWINCH.String())
				}
			}
			w.Check(cmd.Process.Signal(syscall.SIGUSR2))
			if rest, err := io.ReadAll(out); err != nil || len(rest) > 0 {
				w.T.Errorf("more came: %q, %v", rest, err)
			}
		}
	})
}

func TestTwentyAtOnce(t *testing.T) {
	world.Each(t, func(w *world.World) {
		pids := strings.Fields(w.Bare(`for i in $(seq 20); do cordon -c 'echo $$; ls -A; sleep 0.2' & done; ` +
			`wait; ls -A`).Works().Stdout)
		distinct := map[string]bool{}
		for _, pid := range pids {
			distinct[pid] = true
		}
		if len(pids) != 20 || len(distinct) != 20 {
			w.T.Errorf("want 20 different pids and no files, got %v", pids)
		}
	})
}

func TestRareSignalsAreRelayed(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		for _, signal := range []syscall.Signal{syscall.SIGABRT, syscall.SIGPIPE, syscall.SIGXCPU, 35, 64} {
			cmd := w.Command("cordon", "-c",
				fmt.Sprintf(`trap 'echo handled; exit' %d; echo ready; while :; do sleep 0.02; done`, signal))
			out := w.StartReady(cmd)
			w.Check(cmd.Process.Signal(signal))
			w.WantLine(out, "handled")
		}
	})
}

func TestBlockedSignalsAreRelayed(t *testing.T) {
	const (
		blocking = `import os, signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); ` +
			`os.execvp(sys.argv[1], sys.argv[1:])`
		waiting = `import signal; print("ready", flush=True); ` +
			`print(signal.sigtimedwait([signal.SIGUSR1], 20) and "taken")`
	)
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("python3")
		for _, prefix := range []string{"env", "cordon"} {
			cmd := w.Command("env", "python3", "-c", blocking, prefix, "python3", "-c", waiting)
			out := w.StartReady(cmd)
			w.Check(cmd.Process.Signal(syscall.SIGUSR1))
			w.WantLine(out, "taken")
		}
	})
}

func TestAFloodOfSignalsHidesNone(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		cmd := w.Command("cordon", "--timeout", "1m", "-c",
			`trap '' 40; trap 'echo handled' 41; echo ready; while :; do sleep 0.02; done`)
		out := w.StartReady(cmd)
		for range 5 {
			// While cordon is stopped the signals queue up, and then all arrive at once.
			w.Check(cmd.Process.Signal(syscall.SIGSTOP))
			for range 2000 {
				w.Check(cmd.Process.Signal(syscall.Signal(40)))
			}
			w.Check(errors.Join(cmd.Process.Signal(syscall.Signal(41)), cmd.Process.Signal(syscall.SIGCONT)))
			w.WantLine(out, "handled")
		}
	})
}
