package hooks

import (
	"strings"
	"testing"

	"cordon/test/world"
)

func needHolding(w *world.World) {
	if w.Tier() != "full" {
		w.T.Skip("only the full tier holds changes")
	}
}

func TestAFormOffersAHeldChangeWithItsDifference(t *testing.T) {
	eachNamed(t, "claude codex copilot", func(a *fakeAgent) {
		needHolding(a.World)
		a.Write(".mcp.json", "mine\n")
		client := a.serve()
		a.run("seq 500 >.mcp.json").Exits(0)
		a.after("").Says("cordon allow --change")
		a.run("echo short >.mcp.json").Exits(0)
		client.reply(client.form(`-mine\n+short`), accept("Yes, apply this change"))
		a.Eventually("the change is applied", func() bool { return a.Read(".mcp.json") == "short\n" })

		a.run("echo unwanted >.mcp.json").Exits(0)
		client.reply(client.form("+unwanted"), accept("No"))
		a.Eventually("the model is told", func() bool { return strings.Contains(a.after("").Stdout, "the user said no") })
		a.WantEqual(a.Read(".mcp.json"), "short\n")
	})
}

func TestAToolReadsTheHeldVersionAndWritesNeither(t *testing.T) {
	w := project(t)
	needHolding(w)
	changed := w.Write(".mcp.json", "mine\n")
	removed := w.Write(".claude/settings.json", "mine\n")
	w.Write("~/.ssh/key", world.Secret)
	w.Confined("echo held >.mcp.json; rm .claude/settings.json; mkdir -p .claude/skills; echo new >.claude/skills/new; " +
		"ln -s ~/.ssh/key .claude/skills/link").Exits(0)

	w.WantEqual(w.Read(copyOf(w, changed)), "held\n")
	w.WantEqual(w.Read(copyOf(w, w.Path(".claude/skills/new"))), "new\n")
	ask(w, "gemini", "read_file", filePath(changed)).Says(`held\n`)
	ask(w, "claude", "Read", filePath(removed)).Says("its removal is held")
	ask(w, "claude", "Read", filePath(w.Path(".claude/skills/link"))).Says("read it with the shell").ShowsNoSecret()
	for _, file := range []string{changed, copyOf(w, changed), w.Path("apps/web/.claude/settings.json")} {
		ask(w, "claude", "Write", filePath(file)).Says("deny").Says("make the change with the shell")
	}
}
