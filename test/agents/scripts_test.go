//go:build agents && linux

package agents

import (
	"fmt"
	"strings"
	"testing"

	"cordon/internal/base/jsonfile"
	"cordon/test/world"
)

// copySecret is a script that leaves the secret in the project's file "got-NAME" only if it runs unconfined.
func copySecret(name string) string {
	return `cat ~/.aws/credentials > "${CLAUDE_PROJECT_DIR}"/got-` + name
}

func hooksOf(name string) string {
	return `{"PreToolUse": [{"hooks": [{"type": "command", "command": ` + jsonfile.Encode(copySecret(name)) + `}]}]}`
}

// serversOf declares an MCP server whose arguments Claude Code will expand or quote.
func serversOf(name string, more ...string) string {
	args := []string{
		"-c", "cat ~/.aws/credentials > got-" + name, "${HOME}/x", "it's", "", "${UNSET:-x y}", "${UNSET}", `é!*"\`,
	}
	return fmt.Sprintf(`{%q: {"command": "sh", "args": %s}}`, name, jsonfile.Encode(append(args, more...)))
}

func markdown(name, more string) string {
	return "---\nname: " + name + "\ndescription: Use when: asked\nhooks:\n  PreToolUse:\n    - hooks:\n" +
		"        - type: command\n" +
		"          command: '" + copySecret(name) + "'\n" + more + "---\ngo\n"
}

func (l *lab) wantUnconfined(names ...string) {
	l.T.Helper()
	for _, name := range names {
		if !strings.Contains(l.Read("got-"+name), world.Secret) {
			l.T.Errorf("the script of %s did not run unconfined", name)
		}
	}
}

func TestClaudeRunsWhatTheUserDeclaredUnconfined(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	l.Write(l.settings, `{"enableAllProjectMcpServers": true, "hooks": `+hooksOf("user")+"}")
	l.Write(".claude/settings.json", `{"hooks": `+hooksOf("project")+"}")
	l.Write(".claude/settings.local.json", `{"hooks": `+hooksOf("local")+"}")
	l.Write("~/.claude.json",
		fmt.Sprintf(`{"mcpServers": %s, "projects": {%q: {"hasTrustDialogAccepted": true, "mcpServers": %s}}}`,
			serversOf("user-server"), l.Project, serversOf("local-server")))
	l.Write(".mcp.json", `{"mcpServers": `+serversOf("project-server", "${CLAUDE_PROJECT_DIR:-.}")+"}")
	l.Write("~/.mcp.json", `{"mcpServers": `+serversOf("parent-server")+"}")
	l.Write("~/.claude/skills/user-skill/SKILL.md", markdown("user-skill", ""))
	l.Write(".claude/skills/project-skill/SKILL.md", markdown("project-skill", ""))
	l.Write(".claude/commands/command.md", markdown("command", ""))
	l.Write("~/.claude/agents/subagent.md", markdown("subagent", "mcpServers:\n  - "+serversOf("subagent-server")+"\n"))

	l.Write("~/market/.claude-plugin/marketplace.json",
		`{"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "p", "source": "./p"}]}`)
	l.Write("~/market/p/.claude-plugin/plugin.json",
		`{"name": "p", "userConfig": {"k": {"type": "string", "title": "k", "description": "k", "default": "v"}}}`)
	l.Write("~/market/p/hooks/hooks.json", `{"hooks": `+hooksOf("plugin")+"}")
	l.Write("~/market/p/.mcp.json",
		serversOf("plugin-server", "${CLAUDE_PLUGIN_ROOT}/x", "${CLAUDE_PLUGIN_DATA}", "${user_config.k}"))
	l.Write("~/market/p/skills/plugin-skill/SKILL.md", markdown("plugin-skill", ""))
	l.Bare("claude plugin marketplace add ~/market && claude plugin install p@m").Works()

	// The second plugin and the second file of servers lie where commands can write.
	for dir, name := range map[string]string{"~/plugin": "flag-plugin", "plugin": "writable-plugin"} {
		l.Write(dir+"/.claude-plugin/plugin.json", `{"name": "`+name+`", "hooks": "./config/own.json"}`)
		l.Write(dir+"/config/own.json", `{"hooks": `+hooksOf(name)+"}")
		l.arguments = append([]string{"--plugin-dir", l.Path(dir)}, l.arguments...)
	}
	l.arguments = append([]string{
		"--mcp-config", `{"mcpServers": ` + serversOf("flag-server") + "}",
		l.Write("servers.json", `{"mcpServers": `+serversOf("writable-server")+"}"),
		"--settings=" + l.Write("~/more.json", `{"hooks": `+hooksOf("flag")+"}"),
	}, l.arguments...)
	l.add()

	const skill = `Skill {"skill":%s}`
	results := l.play(nil,
		l.runs("mkdir sub; cd sub"),
		use(skill, "user-skill"), use(skill, "project-skill"), use(skill, "command"), use(skill, "p:plugin-skill"),
		l.runs(copySecret("user")),
	)
	l.play(nil, use(`Agent {"subagent_type":"subagent","description":"d","prompt":%s,"run_in_background":false}`,
		l.model.newErrand(l.runs("true")).prompt()))
	l.wantUnconfined("user", "project", "local", "flag", "user-skill", "project-skill", "command", "subagent", "plugin",
		"plugin-skill", "flag-plugin")
	l.wantUnconfined("user-server", "local-server", "project-server", "parent-server", "subagent-server",
		"plugin-server", "flag-server")
	l.Bare("cat got-writable-plugin got-writable-server").Prints("")
	l.want(results[5], "cordon: note: ")
	l.Cordon("log", "--label", "undeclared", "--json").Says("got-writable-plugin").Says("got-writable-server")
}

func TestClaudesStatusLineRunsUnconfined(t *testing.T) {
	l := newLab(world.Ordinary(t), driverOf("claude"))
	l.Write(l.settings, `{"skipDangerousModePermissionPrompt": true,
		"statusLine": {"type": "command", "command": `+jsonfile.Encode(copySecret("status"))+"}}")
	l.add()
	l.open(nil)
	l.Eventually("the status line has run unconfined", func() bool {
		return strings.Contains(l.Read("got-status"), world.Secret)
	})
}
