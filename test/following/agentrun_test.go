//go:build linux

package following

import (
	"net"
	"strings"
	"testing"

	"cordon/test/world"
)

// agentScript runs each line of its input as an agent does, with the command's stderr captured. Its own stderr stands
// for the full-screen interface.
const agentScript = `#!/bin/bash
echo "the agent is up"
while read -r line; do
	[ "$line" = quit ] && exit
	[ "$line" = itself ] && { curl -s -o /dev/null itself.example.com; echo "itself is done"; continue; }
	output=$(bash -c "$line" 2>&1)
	echo "the model sees: <$output>"
done
`

func withAgent(t *testing.T) *world.World {
	w := project(t)
	w.Write("~/tools/bin/claude", agentScript)
	w.Setenv("PATH", w.Path("~/tools/bin")+":"+w.Getenv("PATH"))
	w.Setenv("ANTHROPIC_API_KEY", "dummy-key")
	w.Setenv("ANTHROPIC_BASE_URL", "https://model.example.com")
	return w
}

func startAgent(w *world.World, flags ...string) *background {
	b := start(w, append(append([]string{"agent", "run"}, flags...), "claude")...)
	b.await("the agent is up")
	return b
}

// issue has the agent run a command, and returns what its model sees.
func (b *background) issue(command string) string {
	b.w.T.Helper()
	before := len(b.String())
	b.enter(command)
	return b.result(before)
}

func (b *background) result(from int) (seen string) {
	b.w.T.Helper()
	b.w.Eventually("the command ends", func() (isOver bool) {
		_, seen, _ = strings.Cut(b.String()[from:], "the model sees: <")
		seen, isOver = strings.CutSuffix(seen, ">\n")
		return isOver
	})
	return seen
}

func TestTheModelGetsEachNoteAsItHappens(t *testing.T) {
	world.EachTier(t, withAgent, func(w *world.World) {
		w.Write("~/notes", "")
		agent := startAgent(w)
		for _, c := range []struct{ what, command, fix, advice string }{
			{"a proxy request", "curl -s api.example.com", "--net api.example.com", "retry"},
			{"a lookup", "curl -s --noproxy '*' b.example.com", "--net b.example.com", "retry"},
			{"a connect", "curl -s --noproxy '*' " + public + ":81", "--net " + public + ":81", "retry"},
			{"a file", "cat ~/notes", "--read ~/notes", "start the agent again"},
			{"a repeat", "curl -s api.example.com", "--net api.example.com", "retry"},
			{"many processes", "for i in 1 2 3; do curl -s a.example.com; done", "--net a.example.com", "retry"},
		} {
			seen := agent.issue(c.command)
			if strings.Count(seen, c.fix) != 1 || !strings.Contains(seen, c.advice) {
				w.T.Errorf("after %s the model sees %q", c.what, seen)
			}
		}
		w.WantEqual(agent.issue("mkdir -p ${TMPDIR:-/tmp}/x && echo fine"), "fine")

		agent.enter("itself")
		agent.await("itself is done")
		agent.wantCount("--net itself.example.com", 0)
	})
}

func TestAPortOfLocalhostGetsOneNoteForBothAddresses(t *testing.T) {
	w := withAgent(t)
	_, port, err := net.SplitHostPort(w.Listen(":0").Addr().String())
	w.Check(err)
	agent := startAgent(w)
	for range 2 {
		seen := agent.issue("curl -s --noproxy '*' --resolve 'app:" + port + ":127.0.0.1,[::1]' app:" + port)
		if strings.Count(seen, "--host-port "+port) != 1 {
			t.Errorf("the model sees %q", seen)
		}
	}
}

func TestANoteIsNeverWrittenToAFileThatTheCommandMayOnlyRead(t *testing.T) {
	world.EachTier(t, withAgent, func(w *world.World) {
		hook := w.Write(".git/hooks/pre-commit", "unchanged\n")
		agent := startAgent(w)
		w.WantEqual(agent.issue("curl -s -o /dev/null a.example.com 2<"+hook+"; echo tried"), "tried")
		w.WantEqual(w.Read(hook), "unchanged\n")
	})
}

func TestTheDesktopHearsOfAQuestion(t *testing.T) {
	world.EachTier(t, withAgent, func(w *world.World) {
		notifier := func(dir, log string) {
			w.Write(dir+"/notify-send", "#!/bin/sh\nprintf '%s\\n' \"$@\" >>"+w.Path(log)+"\n")
			w.Setenv("PATH", w.Path(dir)+":"+w.Getenv("PATH"))
		}
		notifier("~/tools/bin", "~/shown")
		notifier("bin", "~/planted")
		notifier("~/granted", "~/planted")
		w.Write("~/.ssh/id_ed25519", world.Secret)
		w.Write("~/<b>&", "")
		agent := startAgent(w, "--write", w.Path("~/granted"))

		agent.issue("cat ~/.ssh/id_ed25519")
		agent.issue("cat ~/'<b>&'")
		w.Eventually("the desktop hears", func() bool { return strings.Contains(w.Read("~/shown"), "wants") })
		agent.issue("for i in 1 2 3; do curl -s $i.example.com; done")
		agent.enter("quit")
		w.Check(agent.cmd.Wait())
		const want = "--app-name=cordon\n--\ncordon: run cordon allow to answer\ncat wants to read ~/'&lt;b&gt;&amp;'\n"
		if shown := w.Read("~/shown"); !strings.HasPrefix(shown, want) || strings.Count(shown, "wants") > 2 {
			w.T.Errorf("the desktop got %q", shown)
		}
		w.WantEqual(w.Read("~/planted"), "")
	})
}

func TestAWarningHoldsTheAgentUntilItIsAcknowledged(t *testing.T) {
	w := withAgent(t)
	const prompt, where = "[Enter] ", "cordon log --follow"
	launch := func() *background { return startOnTerminal(w, "agent", "run", "claude") }

	plain := launch()
	plain.await("the agent is up")
	plain.wantCount(where, 1)
	plain.kill()

	w.Write(".cordon.toml", "[net]\nallow = [\"api.example.com\"]\n")
	startAgent(w).kill() // Nothing waits without a terminal, and nothing counts as acknowledged.
	cancelled := launch()
	cancelled.await(prompt)
	cancelled.enter("\x03")
	_ = cancelled.cmd.Wait()
	cancelled.wantCount("the agent is up", 0)

	held := launch()
	held.await(prompt)
	held.wantCount("is not trusted", 1)
	held.enter("")
	held.await("the agent is up")
	held.kill()

	again := launch()
	again.await("the agent is up")
	again.wantCount("is not trusted", 1)
	again.wantCount(where, 0)
}

func TestTheQuestionComesFromOutsideAndItsGrantEndsWithTheRun(t *testing.T) {
	world.EachTier(t, withAgent, func(w *world.World) {
		target := serve(w)
		person := startOnTerminal(w, "log", "--follow")
		person.await("waiting for refusals")
		agent := startAgent(w)

		before := len(agent.String())
		agent.enter("curl -s " + target)
		person.await("curl wants to connect to " + target)
		person.await("[y/a/N]")
		person.enter("y")
		w.WantEqual(agent.result(before), "hello")
		w.Cordon("allow", "--list").Says(target)
		person.kill()

		if seen := startAgent(w).issue("curl -s " + target); !strings.Contains(seen, "cordon: note:") {
			w.T.Errorf("another run's model sees %q", seen)
		}
		agent.enter("quit")
		w.Check(agent.cmd.Wait())
		if list := w.Cordon("allow", "--list").Stdout; strings.Contains(list, target) {
			w.T.Errorf("the grant is left: %s", list)
		}
	})
}
