package agent

import (
	"fmt"
	"strings"
	"testing"

	"cordon/test/fakehome"
)

// callHook asks the hook about a tool call in the conversation "one".
func callHook(a *Agent, event, tool, input string) (Answer, error) {
	const format = `{"hook_event_name":%q,"session_id":"one","tool_name":%q,"tool_input":%s}`
	return a.Hook(strings.NewReader(fmt.Sprintf(format, event, tool, input)))
}

func TestHookAnswers(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "gemini")
	storeConversation(t, a)
	const reason = `"cordon: cannot confine what the tool %[1]s would do; use the shell"`
	const cannotConfine = `{"systemMessage":` + reason + `,"decision":"deny","reason":` + reason + "}"
	for _, c := range []struct{ tool, input, want string }{
		{"run_shell_command", `{"command":"ls -l","n":1}`, `{"hookSpecificOutput":{"hookEventName":"BeforeTool",` +
			`"tool_input":{"command":"'/opt/my tools/cordon' hook gemini run one 'ls -l'","n":1}}}`},
		{"mcp_tool", `{"command":"ls"}`, "{}"},
		{"new_tool", `{"query":"a"}`, "{}"},
		{"new_tool", `{"command":"ls"}`, fmt.Sprintf(cannotConfine, "new_tool")},
		{"new_tool", `{"url":" FILE:///etc"}`, fmt.Sprintf(cannotConfine, "new_tool")},
		{"read_many_files", `{}`, fmt.Sprintf(cannotConfine, "read_many_files")},
	} {
		if answer, err := callHook(a, "BeforeTool", c.tool, c.input); answer.Text != c.want || err != nil {
			t.Errorf("%s with %s gives %s, %v", c.tool, c.input, answer.Text, err)
		}
	}
}

func TestTheHookFailsOnWhatItDoesNotKnow(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "gemini")
	storeConversation(t, a)
	for _, c := range []struct{ event, tool, input, want string }{
		{"BeforeTool", "x", `{`, "cannot read the input"},
		{"Other", "x", `{}`, "does not know the event"},
		{"BeforeTool", "", `{}`, "lacks the tool"},
		{"BeforeTool", "x", `[]`, "lacks the tool"},
		{"BeforeTool", "run_shell_command", `{"command":null}`, "has no command"},
	} {
		_, err := callHook(a, c.event, c.tool, c.input)
		wantError(t, err, c.want)
	}
	_, err := a.Hook(strings.NewReader(`{"hook_event_name":"BeforeTool","session_id":"../one"}`))
	wantError(t, err, "names no conversation")
}

func TestACommandIsRefusedUnlessCordonIsTheShell(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "claude")
	storeConversation(t, a)
	answer, err := callHook(a, "PreToolUse", "Bash", `{"command":"ls"}`)
	if err != nil || !strings.Contains(answer.Text, `"deny"`) {
		t.Errorf("got %s, %v", answer.Text, err)
	}
	t.Setenv(ClaudePrefixVariable, a.ShellLink())
	answer, err = callHook(open(t, "claude"), "PreToolUse", "Bash", `{"command":"ls"}`)
	if answer.Text != "" || err != nil {
		t.Errorf("got %s, %v", answer.Text, err)
	}
}

func TestASubdirectorysSkillWithHooksDoesNotStart(t *testing.T) {
	home := fakehome.InEnvironment(t)
	a := open(t, "claude")
	c := storeConversation(t, a)
	skill := home + "/project/web/.claude/skills/a/SKILL.md"
	must(t, protectSkillsAbove(c, skill))
	call := &toolCall{agent: a, conversation: c, tool: "Skill", dir: c.Start}
	for text, isRefused := range map[string]bool{
		"---\nname: a\n---\nOn hooks.\n":  false,
		"---\nhooks: {}\n---\n":           true,
		"---\n\"h\\x6foks\": {}\n---\n\n": true,
	} {
		write(t, skill, text)
		if reason, err := checkSkills(call); (reason != "") != isRefused || err != nil {
			t.Errorf("%q gives %q, %v", text, reason, err)
		}
	}
}

func TestCopilotsEventIsToldFromItsFields(t *testing.T) {
	for text, want := range map[string]string{
		`{"sessionId":"a","toolName":"bash"}`: "preToolUse",
		`{"sessionId":"a","reason":"exit"}`:   "sessionEnd",
		`{"sessionId":"a"}`:                   "preToolUse",
	} {
		p, err := readPayload(strings.NewReader(text))
		must(t, err)
		if p.Event != want || p.conversationID() != "a" {
			t.Errorf("%s gives %+v", text, p)
		}
	}
}
