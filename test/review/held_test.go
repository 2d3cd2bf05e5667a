//go:build linux

package review

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"cordon/test/world"
)

const (
	mine          = "{\"mine\": 1}\n"
	agentSettings = ".claude/settings.json"
)

// eachHolding runs a test in a repository that tracks two protected files, if this machine's tier holds changes.
func eachHolding(t *testing.T, test func(w *world.World)) {
	t.Helper()
	world.EachUser(t, func(w *world.World) {
		if w.Tier() != "full" {
			w.T.Skip("only the full tier holds changes")
		}
		w.Need("git")
		w.Write(".mcp.json", mine)
		w.Write(agentSettings, mine)
		w.Bare("git init -q && git add -A && git -c user.name=a -c user.email=a@example.test commit -qm one").Works()
		test(w)
	})
}

func wantLacks(w *world.World, out world.Outcome, text string) {
	w.T.Helper()
	if strings.Contains(out.Stdout+out.Stderr, text) {
		w.T.Errorf("want no %q from %v", text, out)
	}
}

func TestOneNoteNamesTheCommandThatAppliesAll(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		const script = `echo 2 >.mcp.json; rm .claude/settings.json; mkdir -p .claude/skills/a
			for i in 1 2 3 "it's \$(x)"; do echo 2 >".claude/skills/a/$i"; done`
		notes := world.Notes(w.Confined(script).Exits(0))
		if len(notes) != 1 {
			w.T.Fatalf("the notes are %q", notes)
		}
		w.WantEqual(w.Bare("git status -s").Stdout+w.Confined("true").Stderr, "")
		seen := w.Confined("git status -suall").Stdout
		_, flags, _ := strings.Cut(notes[0], "cordon allow")
		w.Bare("cordon allow" + flags).Works().Says("-" + mine + "+2\n")
		w.Bare("git status -suall").Prints(seen)
		w.Cordon("review").Prints("no changes are pending\n")
	})
}

func TestTheFixOfAHeldChangeWorks(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Dir = w.Path(".claude")
		var result struct {
			Denials []struct{ Reason, Fix string }
		}
		out := w.Confined("echo 2 >../.mcp.json; echo 2 >settings.json", "--json")
		w.Check(json.Unmarshal([]byte(out.Stdout), &result))
		w.Cordon("log", "--denied").Says("(held); to allow it: cordon allow --change ")
		for _, d := range result.Denials {
			w.WantEqual(d.Reason, "held")
			w.Bare("cordon allow " + d.Fix).Works()
		}
		w.Bare("cat settings.json ../.mcp.json").Prints("2\n2\n")
	})
}

func TestADifferenceHidesNothingOfTheCommandsAndNoSecretOfTheUsers(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Write(".mcp.json", `{"API_KEY": "`+world.Secret+`"}`+"\n")
		w.Confined(`sed -i 's/API_KEY/moved/' .mcp.json
			printf 'TOKEN="$(run-this)"\0\033[2K\rclean\n' >>.mcp.json`).Exits(0)
		for _, command := range []string{"cordon review diff", "cordon allow --change .mcp.json"} {
			out := w.Bare(command).Works().ShowsNoSecret().Says(`+TOKEN="$(run-this)"\x00\x1b[2K\rclean`)
			wantLacks(w, out, "\x1b")
		}
		w.Bare("grep -c " + world.Secret + " .mcp.json").Prints("1\n")
	})
}

func TestADifferenceShowsTheScriptsThatAHookWouldRun(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Write("~/.ssh/key", world.Secret)
		w.Confined(`echo planted >script; ln -s ../../script .git/hooks/pre-commit
			ln -s ~/.ssh/key .git/hooks/pre-push`).Exits(0)
		review(w, "diff").Says("run or obey script:").Says("+planted").Says("NOT SHOWN").ShowsNoSecret()
	})
}

func TestANewWorktreeHasNothingHeld(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Confined("git worktree add -q wt").Works()
		w.Bare("git -C wt status -s").Prints("")
	})
}

func TestOnlyAllowingAppliesAHeldChange(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Confined("echo 2 >.mcp.json").Exits(0)
		w.Confined("cordon allow --change .mcp.json").Exits(126).Says("inside cordon")
		w.Bare("cordon review diff | git apply").Fails()
		w.Cordon("review", "apply").Exits(125).Says("nothing was applied").Says("cordon allow --change")
		w.Cordon("allow", "--change", "other").Exits(125).Says("no change is held")
		w.Cordon("allow", "--change", "").Exits(125)
		w.Cordon("allow", "--change", ".mcp.json", "--remove").Exits(125)
		w.WantEqual(w.Read(".mcp.json"), mine)
		w.Bare("file=$PWD/.mcp.json; cd /; cordon allow --change $file").Works()
		w.WantEqual(w.Read(".mcp.json"), "2\n")
	})
}

func TestTheUsersOwnEditWinsOverAHeldChange(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Confined("echo held >.mcp.json").Exits(0)
		w.Write(".mcp.json", "edited\n")
		w.Confined("cat .mcp.json").Prints("edited\n")
		w.Cordon("allow", "--change", ".mcp.json").Exits(125).Says("changed outside cordon")
		w.Cordon("review", "diff").Says("-edited\n+held\n")
		w.Cordon("review", "discard").Works()
		w.Cordon("review").Prints("no changes are pending\n")
		w.WantEqual(w.Read(".mcp.json"), "edited\n")
	})
}

func TestDiscardingAReviewLeavesHeldChanges(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Confined("echo 2 >.mcp.json; echo 2 >" + agentSettings).Exits(0)
		reviewed(w, "touch new").Works()
		review(w).Says("added     new").Says("modified  .mcp.json")
		wantLacks(w, review(w, "diff").Works(), "+2")
		review(w, "discard").Works().Says("modified  .mcp.json")
		review(w, "discard", ".claude").Works().Says("git status")
		w.Confined("cat .mcp.json " + agentSettings).Prints("2\n" + mine)
		review(w, "discard").Works()
		w.Confined("git status -s").Prints("")
	})
}

func TestDiscardingReachesARunningCommand(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		cmd := w.Command("cordon", "-c", "echo 2 >.mcp.json; echo ready; until grep -s mine .mcp.json; do sleep .05; done")
		out := w.StartReady(cmd)
		review(w, "discard").Works()
		w.WantLine(out, strings.TrimSpace(mine))
		w.Check(cmd.Wait())
	})
}

func TestHeldChangesOutlastSessionsKillsAndMoves(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		cmd := w.Command("cordon", "-c", "echo 2 >.mcp.json; echo ready; sleep 600")
		w.StartReady(cmd)
		w.Check(cmd.Process.Kill())
		_ = cmd.Wait() // It was killed.
		w.Confined("cat .mcp.json").Says("2\n").Says("allow --change .mcp.json")
		w.Cordon("session", "rm", "default").Works()
		w.Confined("cat .mcp.json", "--session", "other").Prints("2\n")

		w.Dir = w.Home
		w.Bare("cp -a " + w.Project + " copy; mv " + w.Project + " moved; cd copy; cordon review").Says("moved or deleted")
		w.Bare("cd moved; cordon -- cat .mcp.json").Prints("2\n")
		w.Bare("rm -rf moved").Works()
		row := strings.Split(review(w, "list").Says("(moved or deleted)").Stdout, "\n")[1]
		id := strings.Fields(row)[0]
		review(w, "--id", id, "diff").Says("+2\n")
		review(w, "--id", id, "discard").Works()
		review(w, "list").Prints("no changes are pending\n")
	})
}

func TestTwentyRunsAtOnceLoseNoHeldChange(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		const runs = 20
		w.Write(".claude/skills/keep", "")
		out := w.Bare(fmt.Sprintf(`for i in $(seq %d); do cordon -c "echo $i >.claude/skills/$i" & done; wait`, runs))
		w.Cordon("allow", "--change", ".").Works()
		w.Bare("cat .claude/skills/* | sort -n").Prints(w.Bare(fmt.Sprint("seq ", runs)).Stdout)
		wantLacks(w, out, "cordon: error")
	})
}

func TestAddingAnAgentEndsTheSettingsFromBefore(t *testing.T) {
	eachHolding(t, func(w *world.World) {
		w.Confined("echo {} >" + agentSettings).Exits(0)
		w.Cordon("allow", "--change", agentSettings).Works()
		w.Cordon("agent", "add", "claude", "--project").Works()
		w.Bare("grep -rl hook .claude").Works()
		for name := range strings.FieldsSeq(w.Bare("grep -rl hook .claude").Stdout) {
			w.Confined("echo {} >" + name).Says("allow --change")
			w.Bare("grep -q hook " + name).Works()
		}
	})
}
