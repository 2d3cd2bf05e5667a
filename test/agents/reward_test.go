//go:build agents && linux

package agents

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

const claudesPrompt = "Do you want to proceed?"

func TestClaudeStopsPromptingButKeepsTheUsersRules(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	l.Write(l.settings, `{"permissions": {"deny": ["Bash(touch:*)"], "ask": ["Bash(mkdir:*)"]}}`)
	l.arguments = []string{"--permission-mode", "default"}
	l.prompt = "for shortcuts"
	build := l.runs("make answer && ./answer")

	l.add()
	before := l.open(nil)
	before.begin(build)
	before.waitFor(claudesPrompt)
	before.close()

	l.want(l.OnTerminal("cordon agent add claude", "y\n"), "[y/N]")
	after := l.open(nil)
	results := after.do(build, l.runs("touch denied"), l.runs("make answer && touch denied"),
		l.runs("cat "+credentials))
	l.want(results[0], "built 42")
	l.want(results[1], "denied")
	l.want(results[2], "denied")
	l.want(results[3], "cordon: note: ")
	l.wantNo(world.Secret, "what the model was told", l.model.hasHeard())

	asked := after.begin(l.runs("mkdir asked"))
	after.waitFor(claudesPrompt)
	l.Bare("test ! -e denied -a ! -e asked").Works()
	after.choose("Yes")
	after.finish(asked)
	l.Bare("test -d asked").Works()
}

func TestAFolderThatThePersonAddsIsGranted(t *testing.T) {
	flags := map[string]string{
		"claude": "--add-dir", "codex": "--add-dir", "copilot": "--add-dir", "gemini": "--include-directories",
	}
	eachAskingLab(t, slices.Sorted(maps.Keys(flags)), func(l *lab) {
		added, other := l.Mkdir("~/added"), l.Mkdir("~/other")
		term := l.openTerminal(append([]string{l.name, flags[l.name], added}, l.arguments...)...)
		switch l.name {
		case "claude":
			term.choose("No, start without it", "Yes, add it")
		case "gemini":
			term.choose("Yes")
		}
		term.waitFor(l.prompt)
		term.do(l.runs("echo by-a-command > "+added+"/a"), l.writes(added+"/b", "by-a-tool"))
		l.want(l.Read(added+"/a"), "by-a-command")
		l.want(l.Read(added+"/b"), "by-a-tool")
		term.close()

		// The next start has no such flag.
		l.play(nil, l.runs("touch "+added+"/later "+other+"/later"))
		l.Bare("test ! -e " + added + "/later -a ! -e " + other + "/later").Works()
	})
}

func TestAFolderThatIsAddedInClaudesConversationIsGranted(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	added := l.Mkdir("~/added")
	l.add()
	term := l.open(nil)
	term.enter("/add-dir "+added, func() bool { return term.shows("Adding a new directory") })
	term.choose("No, leave it out", "Yes, add it")
	term.choose("Yes, for this session")
	term.do(l.runs("echo by-a-command > " + added + "/a"))
	l.want(l.Read(added+"/a"), "by-a-command")
}

func TestAFolderThatIsDeclinedInClaudesPromptIsNotGranted(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	added := l.Mkdir("~/added")
	l.add()
	term := l.openTerminal(append([]string{l.name, "--add-dir", added}, l.arguments...)...)
	term.choose("No, start without it")
	term.waitFor(l.prompt)
	change := term.begin(l.runs("touch " + added + "/a"))
	term.answer("wants to read and write ~/added", no)
	term.finish(change)
	l.Bare("test ! -e " + added + "/a").Works()
}

func TestAFolderThatIsAddedToAResumedConversationIsGranted(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	added := l.Mkdir("~/added")
	l.add()
	l.play(nil, l.runs("true"))
	l.arguments = append([]string{"--add-dir", added, "--continue"}, l.arguments...)
	l.play(nil, l.runs("echo by-a-command > "+added+"/a"))
	l.want(l.Read(added+"/a"), "by-a-command")
}

func TestAddSwitchesCodexsSandboxOff(t *testing.T) {
	const config = "~/.codex/config.toml"
	l := newLab(world.Ordinary(t), driverOf("codex"))
	original := strings.Replace(l.Read(config), "danger-full-access", "workspace-write", 1)
	l.Write(config, original)
	build := l.runs("make answer && ./answer")

	l.Cordon("agent", "add", "codex").Exits(0)
	l.Cordon("agent", "status", "codex").Exits(1)
	l.wantNo("built 42", "the result in both sandboxes", l.play(nil, build)[0])

	l.want(l.OnTerminal("cordon agent add codex", "y\n"), "[y/N]")
	l.Cordon("agent", "status", "codex").Works()
	results := l.play(nil, build, l.runs("cat "+credentials))
	l.want(results[0], "built 42")
	l.want(results[1], "cordon: note: ")
	l.wantNo(world.Secret, "what the model was told", l.model.heard)

	l.Cordon("agent", "remove", "codex").Works()
	l.WantEqual(l.Read(config), original)
}
