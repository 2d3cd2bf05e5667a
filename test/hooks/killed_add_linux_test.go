package hooks

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"cordon/test/world"
)

// killAdd runs cordon agent add under strace, which kills it at the nth of these system calls. It reports whether
// cordon got that far.
func killAdd(w *world.World, agent, calls string, nth int) bool {
	inject := fmt.Sprintf("inject=%s:signal=KILL:when=%d", calls, nth)
	out := w.Finish(w.Command("strace", "-f", "-o", "/dev/null", "-e", inject, "cordon", "agent", "add", agent))
	if out.Signal != syscall.SIGKILL {
		out.Works()
	}
	return out.Signal == syscall.SIGKILL
}

func wantNoTemporaryFile(w *world.World, when string) {
	w.T.Helper()
	found := w.Bare(`find ~ -name '.*new-*' -o -name 'cordon-shell?*'`).Works().Stdout
	if found != "" {
		w.T.Errorf("%s, there is %s", when, found)
	}
}

func TestAKilledAddLeavesNoTemporaryFile(t *testing.T) {
	const renames = "?renameat,?renameat2"
	for _, agent := range []string{"claude", "codex"} {
		for _, calls := range []string{"fchmod", "fsync", renames} {
			t.Run(agent+" at "+strings.Trim(calls, "?"), func(t *testing.T) {
				for nth := 1; ; nth++ {
					w := project(t)
					w.Need("strace")
					w.Write(settings[agent].user, "{}\n")
					w.Link("~/.config/cordon/agents/"+agent+"/cordon-shell", "/where/cordon/was")
					if !killAdd(w, agent, calls, nth) {
						if nth == 1 {
							t.Error("add never made the call")
						}
						return
					}
					// The new file has a temporary name only just before it is renamed, so no other kill may leave one.
					if calls != renames {
						wantNoTemporaryFile(w, "after the kill")
					}
					w.Cordon("agent", "remove", agent).Works()
					w.Bare(`find ~ -name cordon -prune -o -name '.*new-*' -print`).Prints("")
					killAdd(w, agent, calls, nth)
					w.Cordon("agent", "add", agent).Works()
					wantNoTemporaryFile(w, "after the next add")
				}
			})
		}
	}
}
