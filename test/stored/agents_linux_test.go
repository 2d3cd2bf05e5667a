package stored

import (
	"encoding/json"
	"strings"
	"testing"

	"cordon/test/rootfs"
	"cordon/test/world"
)

func TestAgentRemoveStillUndoesAnEarlierAdd(t *testing.T) {
	f := restored(t, "agents")
	f.Cordon("agent", "remove", "opencode").Works()
	f.Bare("cd ~/.config/opencode; ls; cat opencode.json").Prints("opencode.json\n{\n  \"shell\": \"/bin/zsh\"\n}\n")
	f.Cordon("agent", "remove", "claude").Works()
	f.Bare("test ! -e ~/.claude").Works()

	// Only the receipt says that add has made this directory.
	control := withoutState(t, "agents")
	control.Cordon("agent", "remove", "claude").Works()
	control.Bare("test -e ~/.claude").Works()
}

func TestAnAgentsSettingsStillConfineItsCommands(t *testing.T) {
	f := restored(t, "agents")
	f.Add(rootfs.Files{rootfs.Project + "/.env": world.Secret})
	f.throughClaudesPrefix("cat .env; echo ran").Says("ran\n").KeepsSecret()
}

// throughClaudesPrefix runs a script as Claude Code would in the conversation c1.
func (f *fixture) throughClaudesPrefix(script string) world.Outcome {
	f.w.T.Helper()
	cmd := f.Command(rootfs.Home+"/.config/cordon/agents/claude/cordon-shell", script)
	cmd.Env = append(cmd.Env, "CLAUDE_PROJECT_DIR="+rootfs.Project, "CLAUDE_CODE_SESSION_ID=c1")
	return f.w.Finish(cmd)
}

// hook sends an agent's hook a call of a tool, in a conversation whose shell has moved on to ~/other.
func (f *fixture) hook(agent, conversation, tool string, input map[string]string) world.Outcome {
	f.w.T.Helper()
	call, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": conversation, "cwd": rootfs.Home + "/other",
		"tool_name": tool, "tool_input": input,
	})
	f.w.Check(err)
	cmd := f.Command("cordon", "hook", agent)
	cmd.Stdin = strings.NewReader(string(call))
	cmd.Env = append(cmd.Env, "CLAUDE_PROJECT_DIR="+rootfs.Project)
	return f.w.Finish(cmd)
}

func TestAConversationStillKeepsToItsProject(t *testing.T) {
	touch := map[string]string{"command": "touch ~/project/made ~/other/made"}
	withoutState(t, "conversation").hook("codex", "c2", "Bash", touch).Says("in which project this conversation began")

	f := restored(t, "conversation")
	var answer struct {
		HookSpecificOutput struct{ UpdatedInput struct{ Command string } }
	}
	f.w.Check(json.Unmarshal([]byte(f.hook("codex", "c2", "Bash", touch).Works().Stdout), &answer))
	f.Bare(answer.HookSpecificOutput.UpdatedInput.Command)
	f.Bare("cd; ls */made").Prints("project/made\n")
}

func TestAConversationStillProtectsItsPaths(t *testing.T) {
	const write = "touch sub/.claude/skills/new"
	// The survey would protect the same path, and so hide whether the conversation does.
	prune := func(f *fixture) { f.w.Write(f.inHome(".config/cordon/policy.toml"), `fs.prune = ["~/project/sub"]`) }
	control := withoutState(t, "conversation")
	prune(control)
	control.Cordon("agent", "add", "claude").Works()
	control.throughClaudesPrefix(write).Exits(0)

	f := restored(t, "conversation")
	prune(f)
	f.Cordon("agent", "add", "claude").Works()
	f.throughClaudesPrefix(write).Fails().Says("may not change sub/.claude/skills")
}
