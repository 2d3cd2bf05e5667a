// Package hooks tests agents' settings, cordon hook and the MCP server. The tests play the agent, and send the messages
// that its documentation describes. Package agents runs the real agents.
package hooks

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"cordon/internal/base/jsonfile"
	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

func project(t *testing.T) *world.World {
	t.Helper()
	w := world.Ordinary(t)
	w.Mkdir(".git")
	w.Write("~/.aws/credentials", world.Secret)
	w.Write(".env", "KEY="+world.Secret)
	w.Write("src/main.go", "")
	return w
}

func send(w *world.World, agent, payload string) world.Outcome {
	w.T.Helper()
	cmd := w.Command("cordon", "hook", agent)
	cmd.Stdin, cmd.Env = strings.NewReader(payload), append(cmd.Env, strings.ToUpper(agent)+"_PROJECT_DIR="+w.Project)
	return w.Finish(cmd)
}

// ask sends the hook an agent's call of a tool, and returns the answer. input is JSON.
func ask(w *world.World, agent, tool, input string) world.Outcome {
	w.T.Helper()
	head := map[string]string{
		"claude": `"hook_event_name":"PreToolUse","session_id":"c1"`,
		"codex":  `"hook_event_name":"PreToolUse","session_id":"c1"`,
		"gemini": `"hook_event_name":"BeforeTool","session_id":"c1"`,
		"cursor": `"hook_event_name":"preToolUse","conversation_id":"c1","workspace_roots":[` +
			jsonfile.Encode(w.Project) + "]",
	}[agent]
	switch agent {
	case "copilot":
		return send(w, agent,
			fmt.Sprintf(`{"sessionId":"c1","cwd":%q,"toolName":%q,"toolArgs":%s}`, w.Dir, tool, input))
	case "codex":
		send(w, agent, fmt.Sprintf(`{"hook_event_name":"SessionStart","session_id":"c1","cwd":%q}`, w.Project)).Works()
	}
	return send(w, agent, fmt.Sprintf(`{%s,"cwd":%q,"tool_name":%q,"tool_input":%s}`, head, w.Dir, tool, input))
}

// field returns the string in the first JSON member of this name, at any depth of an answer.
func field(w *world.World, answer world.Outcome, name string) (text string) {
	w.T.Helper()
	_, rest, found := strings.Cut(answer.Works().Stdout, `"`+name+`":`)
	if !found || json.NewDecoder(strings.NewReader(rest)).Decode(&text) != nil {
		w.T.Fatalf("want %s from %v", name, answer)
	}
	return text
}

var shellTools = map[string]string{"codex": "Bash", "gemini": "run_shell_command", "copilot": "bash", "cursor": "Shell"}

func rewritten(w *world.World, agent, script string) string {
	w.T.Helper()
	return field(w, ask(w, agent, shellTools[agent], `{"command":`+jsonfile.Encode(script)+`,"more":1}`).
		Says(`"more":1`), "command")
}
