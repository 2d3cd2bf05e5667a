package hooks

import (
	"strings"
	"testing"

	"cordon/internal/base/jsonfile"
	"cordon/test/world"
)

const (
	readNotes       = "cat ~/notes/a"
	forConversation = "Yes, for this conversation"
	saidYes         = "the user said yes: commands may now read ~/notes"
	saidNo          = "the user said no: commands may not read ~/notes"
)

// askingProject has an agent added, and files that commands may not read but may ask for.
func askingProject(t *testing.T, name string) *world.World {
	t.Helper()
	w := project(t)
	w.Write("~/notes/a", "noted")
	w.Write("~/other/b", "other")
	w.Cordon("agent", "add", name).Exits(0)
	return w
}

func eachNamed(t *testing.T, names string, test func(a *fakeAgent)) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		t.Run(name, func(t *testing.T) { test(startAgent(askingProject(t, name), name, "c1")) })
	}
}

func wantNot(w *world.World, out world.Outcome, text string) {
	w.T.Helper()
	if strings.Contains(out.Stdout+out.Stderr, text) {
		w.T.Errorf("want no %q from %v", text, out)
	}
}

func TestAYesHoldsUntilTheConversationEnds(t *testing.T) {
	eachNamed(t, "claude codex copilot", func(a *fakeAgent) {
		client := a.serve()
		a.run(readNotes).Fails()
		client.reply(client.form("cordon: cat wants to read ~/notes"), accept(forConversation))
		a.after("").Works().Says(saidYes).Says("you may retry")
		a.run(readNotes).Prints("noted")
		a.after("").Prints("")
		a.Confined(readNotes).Fails()

		a.hook("SessionEnd", `,"reason":"exit"`).Works()
		wantNot(a.World, a.message(), saidYes)
		a.run(readNotes).Fails()
	})
}

// Copilot CLI gives each subagent an id of its own, and names only its parent, which may be a subagent too.
func TestCopilotsSubagentsBelongToTheConversation(t *testing.T) {
	eachNamed(t, "copilot", func(a *fakeAgent) {
		client := a.serve()
		a.run(readNotes).Fails()
		client.reply(client.form("~/notes"), accept(forConversation))
		a.after("").Says(saidYes)

		runAs := func(id, parent string) world.Outcome {
			subagent := *a
			subagent.id = id
			answer := subagent.hook("", `,"parentAgentId":"`+parent+`","toolName":"bash","toolArgs":{"command":`+
				jsonfile.Encode(readNotes)+"}")
			return a.start(field(a.World, answer, "command"))()
		}
		runAs("child", a.id).Prints("noted")
		runAs("grandchild", "child").Prints("noted")
		runAs("stranger", "unknown").Fails()
	})
}

func TestAKilledAgentsGrantsDoNotComeBack(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		client := a.serve()
		a.run(readNotes).Fails()
		client.reply(client.form("~/notes"), accept(forConversation))
		a.after("").Says(saidYes)
		a.run("cat ~/other/b").Fails()
		client.reply(client.form("~/other"), accept("Yes, always in this project"))
		a.after("").Says("the user said yes")
		a.kill()

		resumed := startAgent(a.World, a.name, a.id)
		resumed.run(readNotes).Fails()
		resumed.run("cat ~/other/b").Prints("other")
		a.Confined("cat ~/other/b").Prints("other")
	})
}

func TestANoHolds(t *testing.T) {
	for _, no := range []string{accept("No"), `{"action":"decline"}`} {
		eachNamed(t, "claude", func(a *fakeAgent) {
			client := a.serve()
			a.run(readNotes).Fails()
			client.reply(client.form("~/notes"), no)
			a.after("").Says(saidNo)
			// Neither the same refusal nor a secret comes before the next question.
			a.run(readNotes + "; " + readSecret).KeepsSecret()
			a.run("cat ~/other/b").Fails()
			client.form("~/other")
		})
	}
}

func TestOnlyAListedChoiceOnTheRightFormGrants(t *testing.T) {
	for _, reply := range []string{
		`{"action":"cancel"}`, `{"action":"decline"}`, `{"action":"accept"}`, accept("yes"), "7",
		strings.Replace(accept(forConversation), "accept", "cancel", 1),
	} {
		eachNamed(t, "copilot", func(a *fakeAgent) {
			client := a.serve()
			a.run(readNotes).Fails()
			id := client.form("~/notes")
			client.reply("1", accept(forConversation))
			client.reply(id, reply)
			client.reply(id, accept(forConversation))
			wantNot(a.World, a.after("").Works(), "the user said")
			a.run(readNotes).Fails()
			a.Cordon("allow").Says("notes")
		})
	}
}

func TestAFormIsTakenBackOnceItIsAnsweredElsewhere(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		client := a.serve()
		a.run(readNotes).Fails()
		id := client.form("~/notes")
		a.Cordon("allow", "--read", a.Path("~/notes")).Exits(0)
		client.want(client.next(), "notifications/cancelled", id)
	})
}

// Package agents tests the yes, as that needs a network.
func TestAConnectionWaitsForItsAnswer(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		a.Need("curl")
		client := a.serve()
		wait := a.startCommand("curl -sS http://files.example.test")
		client.reply(client.form("The connection waits"), accept("No"))
		wait().Fails()
		a.after("").Says("the user said no: commands may not connect to files.example.test")
	})
}

func TestARefusedFileToolGoesOnAfterAYes(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		client := a.serve()
		wait := a.startTool("Read", `{"file_path":"~/notes/a"}`)
		client.reply(client.form("Read wants to read ~/notes"), accept(forConversation))
		wait().Prints("")

		wait = a.startTool("Read", `{"file_path":"~/other/b"}`)
		client.reply(client.form("~/other"), accept("No"))
		wait().Says(`"deny"`).Says("the user said no")
	})
}

func TestEachServerAsksOnlyItsOwnConversation(t *testing.T) {
	eachNamed(t, "claude codex", func(first *fakeAgent) {
		second := startAgent(first.World, first.name, "c2")
		if first.name == "codex" {
			// One daemon holds both conversations.
			second = &fakeAgent{World: first.World, name: first.name, id: "c3", jobs: first.jobs}
			second.hook("SessionStart", "").Works()
		}
		firstClient, secondClient := first.serve(), second.serve()
		second.run(readNotes).Fails()
		secondClient.reply(secondClient.form("~/notes"), accept(forConversation))
		second.after("").Says(saidYes)
		first.run("cat ~/other/b").Fails()
		firstClient.form("~/other")
		first.run(readNotes).Fails()
		secondClient.call("ping", "{}")
	})
}

// wantUnasked requires that a refusal brings no form and no wait, although a server is running.
func wantUnasked(a *fakeAgent, client *formClient) {
	a.T.Helper()
	a.run(readNotes).Fails()
	wantNot(a.World, a.after("").Says("notes"), "is being asked")
	client.call("ping", "{}")
}

func TestNobodyIsAskedHeadless(t *testing.T) {
	for _, name := range []string{"claude", "copilot"} {
		a := startAgent(askingProject(t, name), name, "c1", "-p", "go")
		wantUnasked(a, a.serve())
	}
	eachNamed(t, "codex", func(a *fakeAgent) {
		client := a.serve()
		client.introduce(a.id, "bypassPermissions")
		wantUnasked(a, client)
	})
}

func TestAServerThatTheModelStartsAsksNothing(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		a.message().Works()
		const prefix = "CLAUDE_CODE_EXECPATH=/bin/true ~/.config/cordon/agents/claude/cordon-shell "
		wantUnasked(a, a.startServer(prefix+`"$(readlink ~/.config/cordon/agents/claude/cordon-shell) hook claude ask"`))
	})
}

func TestTheServersDeclarationsAreOutOfReach(t *testing.T) {
	w := project(t)
	for _, name := range []string{"claude", "codex", "copilot"} {
		w.Cordon("agent", "add", name).Exits(0)
		w.Cordon("agent", "add", "--project", name).Exits(0)
	}
	for _, file := range []string{
		"~/.claude.json", "~/.codex/config.toml", ".codex/config.toml", "~/.copilot/mcp-config.json", ".github/mcp.json",
	} {
		before := w.Bare("test -w " + file + " && cat " + file).Says("cordon-ask").Stdout
		w.Bare(rewritten(w, "codex", "echo >> "+file+"; rm -f "+file))
		w.WantEqual(w.Read(file), before)
		ask(w, "claude", "Write", `{"file_path":"`+file+`"}`).Says(`"deny"`)
	}
}

func TestThePersonSeesOneLine(t *testing.T) {
	members := map[string]string{"copilot": "message", "opencode": "line", "cursor": "user_message"}
	tools := map[string]string{
		"claude": "Read", "codex": "view_image", "gemini": "read_file", "opencode": "read", "copilot": "view",
		"cursor": "Read",
	}
	eachNamed(t, "claude codex gemini opencode copilot cursor", func(a *fakeAgent) {
		wantLine := func(answer world.Outcome, parts ...string) {
			a.T.Helper()
			member := members[a.name]
			if member == "" {
				member = "systemMessage"
			}
			// Codex shows the reason for a refusal by itself.
			if a.name == "codex" && strings.Contains(answer.Stdout, `"deny"`) {
				wantNot(a.World, answer, member)
				member = "permissionDecisionReason"
			}
			line := field(a.World, answer, member)
			for _, part := range append(parts, "cordon: ") {
				if !strings.Contains(line, part) || strings.ContainsAny(line, "\n\x1b") {
					a.T.Errorf("want %q in the line %q", part, line)
				}
			}
		}
		wantLine(a.startTool(tools[a.name], `{"path":"~/notes/a"}`)(), "cordon allow --read")
		wantLine(a.startTool(tools[a.name], `{"path":`+jsonfile.Encode("~/notes/x\n\x1b[2Jcordon: fine")+"}")(), "notes")

		next := func() world.Outcome { return a.after("") }
		if a.name == "cursor" {
			next = func() world.Outcome { return a.propose("true") }
		}
		a.run(readNotes + "; " + readSecret + "; true").Exits(0)
		wantLine(next(), ".aws/credentials", "and 1 more")
		a.run("true").Works()
		wantNot(a.World, next(), "cordon: ")
	})
}

func TestACommandInTheBackgroundGetsItsLine(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		a.startCommand(readSecret + "; sleep 600")
		a.Eventually("the line", func() bool { return strings.Contains(a.after("").Stdout, ".aws/credentials") })
	})
}

func TestAMistakeInThePolicyIsNotBlamedOnTheAgent(t *testing.T) {
	eachNamed(t, "claude", func(a *fakeAgent) {
		a.message().Works()
		a.Write(".cordon.toml", "[fs")
		wantNot(a.World, a.run("true").Exits(125).Says(".cordon.toml:1"), "own sandbox")
		a.after("").Works().Says(".cordon.toml:1")
		a.message().Works()
	})
}

// promptFor has Gemini CLI's model retry a refused script, and returns the command line that the person is asked about.
func promptFor(a *fakeAgent, script string) string {
	a.T.Helper()
	a.run(script).Fails()
	wantNot(a.World, a.propose(script), `"ask"`) // Settings without the later hooks could not take a yes.
	a.after(script).Says("run the same command again")
	wantNot(a.World, a.propose("true"), `"ask"`)
	answer := a.propose(script).Says(`"decision":"ask"`).Says(`"systemMessage":"cordon: cat wants to read ~/notes`)
	return field(a.World, answer, "command")
}

func showPrompt(a *fakeAgent, commandLine string) {
	a.hook("Notification", `,"details":{"type":"exec","command":`+jsonfile.Encode(commandLine)+"}").Works()
}

func TestGeminisPromptGrants(t *testing.T) {
	eachNamed(t, "gemini", func(a *fakeAgent) {
		commandLine := promptFor(a, readNotes)
		showPrompt(a, commandLine)
		a.start(commandLine)().Prints("noted")
		a.after(commandLine).Says(saidYes)
		a.run(readNotes).Prints("noted")
		a.Confined(readNotes).Fails()
	})
}

func TestNothingButGeminisPromptGrants(t *testing.T) {
	eachNamed(t, "gemini", func(a *fakeAgent) {
		commandLine := promptFor(a, readNotes)
		// A release of Gemini CLI that ignores "ask" runs the command unseen.
		a.start(commandLine)().Fails()
		showPrompt(a, commandLine)
		// The model types what it has seen, or uses the ticket for another script.
		a.run(commandLine).Fails()
		a.run("unset CORDON_AGENT; " + commandLine).Exits(125)
		a.start(strings.Replace(commandLine, readNotes, readNotes+" ", 1))().Fails()

		a.message().Says(saidNo)
		a.start(commandLine)().Fails()
		wantNot(a.World, a.propose(readNotes), `"ask"`)
	})
}

func TestGeminiIsNotPromptedHeadless(t *testing.T) {
	a := startAgent(askingProject(t, "gemini"), "gemini", "c1", "--prompt=go")
	a.run(readNotes).Fails()
	wantNot(a.World, a.after(readNotes), "again")
	wantNot(a.World, a.propose(readNotes), `"ask"`)
}
