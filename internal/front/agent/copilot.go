package agent

import (
	"os"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/front/mcp"
	"cordon/policies"
)

// copilotAdapter has the hook rewrite each command.
// Copilot CLI blocks a tool call when a hook fails, but goes on when one times out.
func copilotAdapter() adapter {
	return adapter{
		events: map[string]hookEvent{
			"userPromptSubmitted": beforeMessage,
			"preToolUse":          beforeTool,
			"postToolUse":         afterTool,
			"sessionEnd":          conversationEnd,
		},
		showLine: func(answer, line string) string {
			// Copilot CLI shows such a line of the output, and takes the rest for the answer.
			return strings.TrimSpace(`{"type":"progress","message":` + jsonfile.Encode(line) + "}\n" + answer)
		},
		remarkAnswer: func(_, remark string) string { return withMember("", "additionalContext", remark) },
		formsFor: func(a *Agent, c *conversation, _ mcp.Introduction) bool {
			// One process can hold several conversations, and starts a server for each.
			own := a.Getenv("COPILOT_AGENT_SESSION_ID")
			return own == "" || own == c.ID
		},
		isInteractive: func(_ *Agent, p conversations.Process) bool { return p.IsInteractive("-p", "--prompt") },
		rewriteAnswer: func(input filetools.Arguments, remark string) string {
			return "{" + copilotRewrite(input, remark) + "}"
		},
		readCopyAnswer: func(input filetools.Arguments, remark string) string {
			return `{"permissionDecision":"allow",` + copilotRewrite(input, remark) + "}"
		},
		refuseAnswer: func(reason string) string {
			return `{"permissionDecision":"deny","permissionDecisionReason":` + jsonfile.Encode(reason) + "}"
		},
		setVariables: func(a *Agent, c *conversation) {
			a.Set("TEMPORARY", os.TempDir())
			a.Set("PID", strconv.Itoa(c.Process.PID))
		},
		prepareLaunch: prepareCopilotLaunch,
	}
}

// joinCopilotsConversation makes a subagent's call one of its conversation, so that the person is asked about its
// refusals, and their answers hold for it.
func (a *Agent) joinCopilotsConversation(p *payload) error {
	c, err := conversations.Join(a.stateDir, a.Name, p.CopilotSession, p.CopilotParent)
	if c != nil {
		p.CopilotSession = c.ID
	}
	return err
}

func copilotRewrite(input filetools.Arguments, remark string) string {
	return `"modifiedArgs":` + input.String() + `,"additionalContext":` + jsonfile.Encode(remark)
}

func prepareCopilotLaunch(a *Agent, l *launch) error {
	const variable = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
	const frontMatter = "---\napplyTo: \"**\"\n---\n"
	_, err := a.provideFile(".github/instructions/cordon.instructions.md", frontMatter+policies.AgentNotice)
	if err != nil {
		return err
	}
	dirs := strings.TrimPrefix(a.Getenv(variable)+","+a.linksDir, ",")
	l.variables = []string{variable + "=" + dirs}

	// On its first start Copilot CLI writes this file, which is read-only inside, and exits if it cannot.
	config := a.OwnDir() + "/config.json"
	if hostfs.Exists(config) {
		return nil
	}
	return hostfs.Replace(config, []byte(`{"firstLaunchAt": `+jsonfile.Encode(time.Now().UTC())+"}\n"))
}
