//go:build agents && linux

package agents

import (
	"strings"
	"testing"
	"time"

	"cordon/test/world"
)

func TestAWholeAgentGetsAGrantFromOutside(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	l.Need("npm")
	l.Write("package.json", "{}")
	term := l.open(whole)

	refused := term.do(l.installs("one", firstRegistry), l.runs("cordon allow --net "+firstRegistry))
	l.want(refused[0], "cordon: note: ", "cordon allow --net "+firstRegistry)
	l.wantUnreached(firstRegistry)

	l.Cordon("allow", "--net", firstRegistry).Exits(0)
	term.do(l.installs("one", firstRegistry))
	l.wantInstalled("one")

	// While a person follows the log, a refused connection waits for the answer there.
	log := l.follow()
	waiting := term.begin(l.installs("two", secondRegistry))
	log.waitFor(questionAbout(secondRegistry))
	log.reply("y")
	term.finish(waiting)
	l.wantInstalled("two")
}

func (l *lab) follow() *terminal {
	log := l.openTerminal("cordon", "log", "--follow")
	log.waitFor("Ctrl-C")
	return log
}

// reply answers cordon's prompt on a plain terminal. That discards what was typed before it was shown.
func (t *terminal) reply(answer string) {
	t.T.Helper()
	isAsking := func() bool { return strings.HasSuffix(t.screen(), "N]\n") }
	t.waitUntil("cordon prompts", isAsking)
	t.repeat("cordon has the answer", 5*time.Second, func() { t.press(answer, "Enter") },
		func() bool { return !isAsking() })
}

// opencode has no way of asking that its model cannot answer, so the person answers in a second terminal.
func TestOpencodeIsAnsweredInASecondTerminal(t *testing.T) {
	l := newAskingLab(t, "opencode")
	log := l.follow()
	term := l.open(nil)

	install := term.begin(l.installs("one", firstRegistry))
	log.waitFor(questionAbout(firstRegistry))
	log.reply("y")
	term.finish(install)
	l.wantInstalled("one")
	term.wantSubagentReaches(firstRegistry)

	refused := term.begin(l.fetches(secondRegistry), l.fetches(secondRegistry))
	log.waitFor(questionAbout(secondRegistry))
	log.reply("n")
	l.want(term.finish(refused)[1], "may not connect")
	l.wantUnreached(secondRegistry)
	if asked := strings.Count(log.screen(), questionAbout(secondRegistry)); asked != 1 {
		t.Errorf("the person was asked %d times", asked)
	}
}
