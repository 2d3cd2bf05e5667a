package agent

import (
	"path/filepath"
	"strings"

	"cordon/internal/jsonfile"
	"cordon/internal/policy"
)

// Gemini CLI takes a rewrite, and has no setting that makes a hook fail closed.
func gemini() adapter {
	const hookName = "cordon"
	return adapter{
		entries: func(a *Agent) []entry {
			own := []handler{{Type: "command", Name: hookName, Command: a.hookCommand(), Timeout: hookTimeout * 1000}}
			return []entry{hook("BeforeTool", group{".*", own}), hook("SessionEnd", group{Hooks: own})}
		},
		effects: []string{
			"Gemini CLI's rules now see each command as `cordon hook gemini run …`, so those that allow or deny a program no longer match",
			"the hook approves nothing; a rule that allows cordon allows every command, confined",
		},
		events: map[string]event{"BeforeTool": beforeTool, "SessionEnd": atEnd},
		assent: "{}",
		rewrite: func(input arguments, _ string) string {
			return `{"hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":` + input.String() + "}}"
		},
		refuse: func(reason string) string { return `{"decision":"deny","reason":` + jsonfile.Encode(reason) + "}" },
		locate: func(a *Agent, c *conversation) {
			if chats := filepath.Dir(c.Transcript); filepath.Base(chats) == "chats" {
				a.Set("TEMPORARY", filepath.Dir(chats))
			}
		},
		introduce: func(a *Agent, in *introduction) error {
			path, err := a.keep("GEMINI.md", in.notice)
			in.arguments = []string{"--include-directories=" + filepath.Dir(path)}
			return err
		},
		check: func(in *inspection) {
			for _, layer := range in.layers {
				if strings.Contains(layer.Get(jsonfile.Path{"hooksConfig", "disabled"}), hookName) {
					in.fail("hooks", in.short(layer.path)+" lists cordon under hooksConfig.disabled", "remove it there")
				}
			}
			if !geminiTrusts(in) {
				in.fail("trust", "Gemini CLI does not trust this folder, and in such a one it skips every hook", "start gemini here, and trust the folder")
			}
		},
	}
}

func geminiTrusts(in *inspection) bool {
	if given := in.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); given == "true" || given == "false" {
		return given == "true"
	}
	if asks, _ := in.setting(jsonfile.Path{"security", "folderTrust", "enabled"}); asks == "false" {
		return true
	}
	folders, err := readJSON(in.Getenv("AGENT_STATE") + "/trustedFolders.json")
	if err != nil {
		return false
	}
	nearest, trusted := "", false
	for _, name := range folders.Keys(nil) {
		level, dir := folders.Text(jsonfile.Path{name}), policy.RealPath(name)
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		if policy.Within(in.dir, dir) && len(name) > len(nearest) {
			nearest, trusted = name, level != "DO_NOT_TRUST"
		}
	}
	return trusted
}
