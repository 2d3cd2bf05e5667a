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
		entries: func(a *Agent) []entry {
			hook := handler{Type: "command", Bash: a.hookCommand(), TimeoutSec: hookTimeoutSeconds}
			return []entry{
				versionEntry(), newHookEntry("preToolUse", hook), newHookEntry("sessionEnd", hook),
				optional(newHookEntry("postToolUse", hook)), optional(newHookEntry("userPromptSubmitted", hook)),
			}
		},
		addNotes: []string{
			"Copilot CLI's rules now see each command as `cordon hook copilot run …`, " +
				"so those that allow or deny a program no longer match",
			"the hook approves nothing; a rule that allows cordon allows every command, confined",
		},
		inspect: inspectCopilot,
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
	config := a.ownDir() + "/config.json"
	if hostfs.Exists(config) {
		return nil
	}
	return hostfs.Replace(config, []byte(`{"firstLaunchAt": `+jsonfile.Encode(time.Now().UTC())+"}\n"))
}

// inspectCopilot checks the trust in the directory, which a project's hooks need and the user's own do not.
func inspectCopilot(in *inspection) {
	isOnlyInProject := len(in.installed) == 1 && in.installed[0].path != in.userSettingsPath()
	if isOnlyInProject && !copilotTrustsDir(in) {
		in.fail("trust", "Copilot CLI does not trust this folder, and so would skip its hooks",
			"start copilot here, and trust the folder")
	}
}

func copilotTrustsDir(in *inspection) bool {
	for _, layer := range in.layers {
		if hostfs.Within(layer.path, in.project) {
			continue // A project cannot declare itself trusted.
		}
		for _, list := range []jsonfile.Path{{"trustedFolders"}, {"trusted_folders"}} {
			for _, index := range layer.Keys(list) {
				if hostfs.Within(in.dir, layer.Text(list.With(index))) {
					return true
				}
			}
		}
	}
	return in.Getenv("COPILOT_ALLOW_ALL") == "true"
}
