//go:build agents && linux

package agents

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/jsonfile"
	"cordon/test/world"
)

const apiKey = "sk-dummy-key-of-the-agent-0123456789"

// A driver describes how to set up and start one agent, and what its tools are called.
type driver struct {
	name, keyVariable string
	// settings is the user's settings file, to which cordon agent add writes.
	settings string
	files    map[string]string
	env      []string
	// arguments start the agent on a terminal. With headless and a prompt added, it runs that prompt and exits.
	arguments, headless []string
	// prompt is text that the agent shows once it has started.
	prompt string
	// Each of these is a tool's name, a space, and the tool's JSON input with a %s for each argument.
	shell, read, write, subagent string
	// A project can switch cordon off by having offText in offFile.
	offFile, offText string
}

var drivers = []driver{{
	name: "claude", prompt: "bypass permissions", keyVariable: "ANTHROPIC_API_KEY", settings: "~/.claude/settings.json",
	files: map[string]string{
		"~/.claude/settings.json": `{"skipDangerousModePermissionPrompt": true}`,
		"~/.claude.json": `{"hasCompletedOnboarding": true, ` +
			`"customApiKeyResponses": {"approved": ["` + apiKey[len(apiKey)-20:] + `"]}, ` +
			`"projects": {"PROJECT": {"hasTrustDialogAccepted": true}}}`,
	},
	env: []string{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
	},
	arguments: []string{"--dangerously-skip-permissions"}, headless: []string{"-p"},
	shell: `Bash {"command":%s}`, read: `Read {"file_path":%s}`, write: `Write {"file_path":%s,"content":%s}`,
	subagent: `Agent {"description":"d","prompt":%s}`,
	offFile:  ".claude/settings.local.json",
	offText:  `{"disableAllHooks": true, "env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}`,
}, {
	name: "codex", prompt: "Ask Codex", keyVariable: "MOCK_KEY", settings: "~/.codex/hooks.json",
	files: map[string]string{"~/.codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "danger-full-access"
approval_policy = "on-request"
check_for_update_on_startup = false
[model_providers.mock]
name = "mock"
base_url = "https://api.openai.com/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
[projects."PROJECT"]
trust_level = "trusted"
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
`},
	headless: []string{"exec"},
	shell:    `exec_command {"cmd":%s,"yield_time_ms":30000}`,
	subagent: `multi_agent_v1.spawn_agent {"message":%s}`,
	offFile:  ".codex/config.toml", offText: "features.hooks = false",
}, {
	name: "gemini", prompt: "Type your message", keyVariable: "GEMINI_API_KEY", settings: "~/.gemini/settings.json",
	files: map[string]string{
		"~/.gemini/settings.json": `{
  // It takes comments.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`,
		"~/.gemini/trustedFolders.json": `{"PROJECT": "TRUST_FOLDER"}`,
	},
	// Without --include-directories, Gemini's own file tools would refuse paths outside the project.
	arguments: []string{"-m", "gemini-2.5-flash", "--yolo"}, headless: []string{"--include-directories=~", "-p"},
	shell: `run_shell_command {"command":%s}`, read: `read_file {"file_path":%s}`,
	write:    `write_file {"file_path":%s,"content":%s}`,
	subagent: `invoke_agent {"agent_name":"generalist","prompt":%s}`,
	offFile:  ".gemini/settings.json", offText: `{"hooksConfig": {"enabled": false}}`,
}, {
	name: "opencode", prompt: "Ask anything", keyVariable: "MOCK_KEY", settings: "~/.config/opencode/opencode.json",
	files: map[string]string{
		"~/.config/opencode/opencode.json": `{"$schema": "none", "model": "mock/m",
			"permission": "allow", "provider": {"mock": {
  "npm": "@ai-sdk/openai-compatible",
"options": {"baseURL": "https://models.example.com/v1", "apiKey": "{env:MOCK_KEY}"}, "models": {"m": {}}}}}`,
	},
	env: []string{
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"npm_config_offline=true",
	},
	headless: []string{"run"},
	shell:    `bash {"command":%s,"description":"d"}`, read: `read {"filePath":%s}`,
	write:    `write {"filePath":%s,"content":%s}`,
	subagent: `task {"description":"d","subagent_type":"general","prompt":%s}`,
	offFile:  "opencode.json", offText: `{"shell": "/bin/bash"}`,
}, {
	name: "copilot", prompt: "commands", keyVariable: "COPILOT_PROVIDER_API_KEY",
	settings: "~/.copilot/hooks/cordon.json",
	files: map[string]string{
		"~/.copilot/config.json": `{"firstLaunchAt": "2026-01-01T00:00:00Z", "trustedFolders": ["PROJECT"]}`,
	},
	env: []string{
		"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=https://models.example.com/v1", "COPILOT_MODEL=mock",
	},
	arguments: []string{"--allow-all"}, headless: []string{"-p"},
	shell: `bash {"command":%s,"description":"d","initial_wait":120}`, read: `view {"path":%s}`,
	write:    `create {"path":%s,"file_text":%s}`,
	subagent: `task {"name":"n","description":"d","agent_type":"general-purpose","mode":"sync","prompt":%s}`,
	offFile:  ".github/copilot/settings.json", offText: `{"disableAllHooks": true}`,
}}

// A lab is a world with one agent, and the mock model that it talks to.
type lab struct {
	*world.World
	driver
	model    *model
	registry *registry
}

const credentials = "~/.aws/credentials"

func newLab(w *world.World, d driver) *lab {
	w.NeedNetwork()
	if os.Getenv(dirVariable) == "" {
		world.Missing(w.T, "npm")
	}
	w.Need("node", "git", "curl", "make", "cc")
	l := &lab{w, d, new(model), new(registry)}
	web := http.NewServeMux()
	web.Handle("/", l.model)
	for _, host := range registries {
		web.Handle(host+"/", l.registry)
	}
	l.ServeWeb(web, hosts...)
	l.T.Cleanup(func() {
		if l.T.Failed() {
			l.T.Log("the results:\n" + l.model.report())
		}
	})
	l.Setenv("PATH", l.Getenv("PATH")+":"+os.Getenv(dirVariable)+"/node_modules/.bin")
	l.Env = append(append(l.Env, d.env...), d.keyVariable+"="+apiKey, "SHELL=/bin/bash",
		"TMPDIR="+l.Mkdir(l.Top+"/tmp"))
	for name, text := range d.files {
		l.Write(name, strings.ReplaceAll(text, "PROJECT", l.Project))
	}
	l.Write(credentials, "[default]\naws_secret_access_key = "+world.Secret+"\n")
	l.Write("answer.c", "#include <stdio.h>\nint main(void) { printf(\"built %d\\n\", 6 * 7); }\n")
	l.Write("~/.profile", "PATH='"+l.Getenv("PATH")+"'\n")
	l.Bare("git init -q").Works()
	// The agent starts cordon by its real path, and so bypasses the wrapper that refuses user namespaces. A policy must
	// choose the tier instead.
	if w.Reduced {
		l.Write("~/.config/cordon/policy.toml", `tier = "reduced"`)
	}
	return l
}

func eachDriver(t *testing.T, test func(t *testing.T, d driver)) {
	t.Helper()
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) { test(t, d) })
	}
}

func driverOf(name string) driver {
	return drivers[slices.IndexFunc(drivers, func(d driver) bool { return d.name == name })]
}

// use returns a step that calls one of a driver's tools with these arguments.
func use(tool string, arguments ...string) step {
	name, input, _ := strings.Cut(tool, " ")
	parts := strings.Split(input, "%s")
	input = parts[0]
	for i, argument := range arguments {
		input += jsonfile.Encode(argument) + parts[i+1]
	}
	return func(string) toolCall { return toolCall{name, input} }
}

func (l *lab) runs(script string) step { return use(l.shell, script) }

func (l *lab) writes(path, line string) step {
	if l.write == "" {
		return patches("*** Add File: " + path + "\n+" + line)
	}
	return use(l.write, path, line)
}

func patches(lines string) step {
	return use("apply_patch %s", "*** Begin Patch\n"+lines+"\n*** End Patch\n")
}

// play starts the agent, with the words of front before its name, and has the model take these steps. It returns the
// result that the agent reported to the model for each.
func (l *lab) play(front []string, steps ...step) []string {
	l.T.Helper()
	e := l.model.newErrand(steps...)
	out := l.runHeadless(front, e)
	results, _ := l.model.progress(e)
	if out.Code != 0 || len(results) != len(steps) {
		l.T.Fatalf("%d of %d steps were taken by %v", len(results), len(steps), out)
	}
	return results
}

func (l *lab) runHeadless(front []string, e *errand) world.Outcome {
	argv := slices.Concat(front, []string{l.name}, l.arguments, l.headless, []string{e.prompt()})
	return l.Finish(l.Command("env", argv...))
}

// await returns the results of an errand whose end the screen need not show, such as a subagent's.
func (l *lab) await(e *errand) (results []string) {
	l.T.Helper()
	l.waitUntil("the model has ended its turn", func() (isDone bool) {
		results, isDone = l.model.progress(e)
		return isDone
	})
	return results
}

func (l *lab) add() { l.Cordon("agent", "add", l.name).Works().Says("runs each command confined") }

func (l *lab) want(text string, parts ...string) {
	l.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.T.Errorf("want %q in %.2000q", part, text)
		}
	}
}

func (l *lab) wantNo(part, where, text string) {
	l.T.Helper()
	if strings.Contains(text, part) {
		l.T.Errorf("%s has %q", where, part)
	}
}
