//go:build linux

package held

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"cordon/test/world"
)

func TestARunningCommandSeesAnothersChanges(t *testing.T) {
	each(t, func(w *world.World) {
		running := w.Pause(until + "pause; " +
			"until_ 'grep -q 1 tui.json && grep -q 1 .git/hooks/new && ! test -e .mcp.json'; " +
			"echo 2 >> tui.json; pause; echo done")
		wantOneNote(w, w.Confined("echo 1 | tee tui.json > .git/hooks/new; rm .mcp.json"))
		running.Step()
		w.Confined("cat tui.json").Exits(0).Says("1\n2\n")
		w.Bare("test ! -e tui.json").Works()
		if got := running.Resume(); !strings.HasPrefix(got, "done\n") || strings.Contains(got, "WARNING") {
			w.T.Errorf("unexpected %s", got)
		}
		w.Bare("test ! -L tui.json").Works()
	})
}

func TestTheUserActsDuringARun(t *testing.T) {
	each(t, func(w *world.World) {
		running := w.Pause(until + "echo 1 | tee .mcp.json tui.json .claude/settings.json > .git/hooks/new; pause; " +
			"until_ 'grep -q replaced .mcp.json && grep -q edited .claude/settings.json && test -e .git/hooks/mine'; " +
			"cat tui.json .git/hooks/new; echo 2 | tee -a .mcp.json >> tui.json; cat .mcp.json tui.json")
		w.Bare("echo replaced > x; mv x .mcp.json; echo edited > .claude/settings.json; : > .git/hooks/mine").Works()
		w.Cordon("allow", "--change", "tui.json").Exits(0)
		got := running.Resume()
		if !strings.HasPrefix(got, "1\n1\nreplaced\n2\n1\n2\n") || strings.Contains(got, "WARNING") {
			w.T.Errorf("unexpected %s", got)
		}
		w.Bare("cat .mcp.json .claude/settings.json tui.json; ls .git/hooks").
			Prints("replaced\nedited\n1\nmine\npost-merge\n")
	})
}

func TestAnotherRunsCheckoutIsNoCauseForAWarning(t *testing.T) {
	each(t, func(w *world.World) {
		w.Bare("git checkout -qb topic; echo 1 | tee .mcp.json > tui.json; git add .; git commit -qm topic; " +
			"cordon true; git checkout -q main").Works()
		running := w.Pause("pause; cat .mcp.json tui.json")
		// It must not see the units come and go.
		w.Check(running.Cmd.Process.Signal(syscall.SIGSTOP))
		w.Confined("git checkout -q topic").Works()
		w.Check(running.Cmd.Process.Signal(syscall.SIGCONT))
		w.WantEqual(running.Resume(), "1\n1\n")
		w.Bare("git status -s").Prints("")
	})
}

// The host's git should not have to wait for the end of a conversation.
func TestAWholeAgentsChangesAreSettledWhileItRuns(t *testing.T) {
	each(t, func(w *world.World) {
		w.Bare("git checkout -qb topic; echo 1 | tee .mcp.json > .vscode/settings.json; git commit -qam topic; " +
			"cordon true; git checkout -q main").Works()
		const script = "git checkout -q topic; exec 3>> .vscode/settings.json; echo ready; read -r _; " +
			"echo 2 >&3; cat .mcp.json .vscode/settings.json"
		w.Check(os.Chmod(w.Write("~/agents/claude", "#!/bin/sh\n"+script+"\n"), 0o755))
		w.Setenv("PATH", w.Path("~/agents")+":"+w.Getenv("PATH"))
		cmd := w.Command("cordon", "agent", "run", "claude")
		stdin, err := cmd.StdinPipe()
		w.Check(err)
		out := w.StartReady(cmd)
		w.Eventually("the known version is applied", func() bool { return w.Read(".mcp.json") == "1\n" })
		w.Check(stdin.Close())
		// The file that was still open has not been settled, or the last write would be lost.
		for _, line := range []string{"1", "1", "2"} {
			w.WantLine(out, line)
		}
		w.Check(cmd.Wait())
		w.WantEqual(w.Read(".vscode/settings.json"), "{}\n")
	})
}

func TestTwentyRunsAtOnce(t *testing.T) {
	each(t, func(w *world.World) {
		before := protectedOnHost(w)
		w.Bare(`for i in $(seq 20); do cordon -q -c "set -e; echo $i >> tui.json; echo $i >> .mcp.json; ` +
			`echo $i > .git/hooks/$i; echo $i > t$i; mv t$i .vscode/tasks.json; rm -f .claude/settings.json" & ` +
			`pids+=($!); done; for pid in ${pids[@]}; do wait $pid || echo failed; done`).Prints("")
		w.WantEqual(protectedOnHost(w), before)
		w.Confined("cat tui.json | wc -l; cat .mcp.json | wc -l; cat .git/hooks/[0-9]* | wc -l; " +
			"cat .vscode/tasks.json | wc -l; test ! -e .claude/settings.json").Prints("20\n21\n20\n1\n")
	})
}

func TestAKilledRunLeavesTheHostAsItWas(t *testing.T) {
	each(t, func(w *world.World) {
		before := protectedOnHost(w)
		const churn = "while :; do echo $((i++)) > t; mv t .mcp.json; rm -f tui.json; echo 1 > tui.json; " +
			"rm -rf .claude; mkdir -p .claude/skills; echo 1 > .claude/skills/x; echo $i > count; done"
		for round := 1; round <= 6; round++ {
			cmd := w.Command("cordon", "-c", churn)
			w.Check(cmd.Start())
			w.Eventually("the command has got far enough", func() bool {
				count := 0
				_, _ = fmt.Sscan(w.Read("count"), &count) // It is 0 while the file is empty.
				return count >= round
			})
			kill(w, cmd)
			w.Confined("rm count; echo ok > .mcp.json; cat .mcp.json").Exits(0).Says("ok\n")
			w.WantEqual(protectedOnHost(w), before)
		}
	})
}

func kill(w *world.World, cmd *exec.Cmd) {
	w.T.Helper()
	w.Check(cmd.Process.Kill())
	_ = cmd.Wait() // It reports the signal.
}

func TestWhatAKilledRunHasHeldIsKept(t *testing.T) {
	each(t, func(w *world.World) {
		running := w.Pause("echo 1 > tui.json; pause")
		w.Bare("test ! -e tui.json").Works()
		kill(w, running.Cmd)
		o := w.Confined("cat tui.json")
		wantOneNote(w, o)
		w.WantEqual(o.Stdout, "1\n")
		w.Bare("test ! -L tui.json").Works()
	})
}

func TestAnAllowedChangeIsNoNews(t *testing.T) {
	each(t, func(w *world.World) {
		for _, flags := range [][]string{nil, {"--policy", "strict", "--write", "."}, {"--tier", "reduced"}} {
			wantOneNote(w, w.Confined("echo 1 >> .mcp.json"))
			w.Cordon("log", "--denied").Says("cordon allow --change")
			running := w.Pause("pause; /bin/true; echo done", flags...)
			w.Cordon("allow", "--change", ".mcp.json").Exits(0)
			w.WantEqual(running.Resume(), "done\n")
			if o := w.Cordon("log", "--denied").Says("(held)"); strings.Contains(o.Stdout, "allow --change") {
				w.T.Errorf("the advice is out of date: %v", o)
			}
		}
	})
}
