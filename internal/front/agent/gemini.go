package agent

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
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
		events: map[string]hookEvent{"BeforeTool": beforeTool, "SessionEnd": atEnd},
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
		introduce: introduceToGemini,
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

const geminiTrustVariable = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"

func (a *Agent) geminiTrustFile() string {
	return cmp.Or(a.Getenv(geminiTrustVariable), a.Getenv("AGENT_STATE")+"/trustedFolders.json")
}

// introduceToGemini adds the notice's folder to its own, and to a copy of those that it trusts, or it would ask.
func introduceToGemini(a *Agent, in *introduction) error {
	trusted, err := readJSON(a.geminiTrustFile())
	if err != nil {
		return nil //nolint:nilerr // Gemini CLI says what is wrong with it
	}
	_, keepErr := a.keep("GEMINI.md", in.notice)
	setErr := trusted.Set(jsonfile.Path{a.links}, `"TRUST_FOLDER"`)
	path, err := a.keep("trustedFolders.json", trusted.String())
	in.arguments, in.variables = []string{"--include-directories=" + a.links}, []string{geminiTrustVariable + "=" + path}
	return errors.Join(keepErr, setErr, err)
}

func geminiTrusts(in *inspection) bool {
	if given := in.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); given == "true" || given == "false" {
		return given == "true"
	}
	if asks, _ := in.setting(jsonfile.Path{"security", "folderTrust", "enabled"}); asks == "false" {
		return true
	}
	folders, err := readJSON(in.geminiTrustFile())
	if err != nil {
		return false
	}
	nearest, trusted := "", false
	for _, name := range folders.Keys(nil) {
		level, dir := folders.Text(jsonfile.Path{name}), hostfs.RealPath(name)
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		if hostfs.Within(in.dir, dir) && len(name) > len(nearest) {
			nearest, trusted = name, level != "DO_NOT_TRUST"
		}
	}
	return trusted
}
