package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
)

// geminiHookName is the name by which Gemini CLI's settings can switch cordon's hook off.
const geminiHookName = "cordon"

func geminiAdapter() adapter {
	return adapter{
		entries: geminiEntries,
		addNotes: []string{
			"Gemini CLI's rules now see each command as `cordon hook gemini run …`, " +
				"so those that allow or deny a program no longer match",
			"the hook approves nothing; a rule that allows cordon allows every command, confined",
		},
		inspect: inspectGemini,
	}
}

func geminiEntries(a *Agent) []entry {
	const timeoutMilliseconds = hookTimeoutSeconds * 1000
	hooks := []handler{{Type: "command", Name: geminiHookName, Command: a.HookCommand(), Timeout: timeoutMilliseconds}}
	return []entry{
		newHookEntry("BeforeTool", handlerGroup{Matcher: ".*", Hooks: hooks}),
		newHookEntry("SessionEnd", handlerGroup{Hooks: hooks}),
		optional(newHookEntry("AfterTool", handlerGroup{Matcher: ".*", Hooks: hooks})),
		optional(newHookEntry("BeforeAgent", handlerGroup{Hooks: hooks})),
		optional(newHookEntry("Notification", handlerGroup{Hooks: hooks})),
	}
}

func inspectGemini(in *inspection) {
	checkGeminiSandbox(in)
	for _, layer := range in.layers {
		if strings.Contains(layer.Get(jsonfile.Path{"hooksConfig", "disabled"}), geminiHookName) {
			in.fail("hooks", in.Short(layer.path)+" lists cordon under hooksConfig.disabled", "remove it there")
		}
	}
	if !geminiTrustsDir(in) {
		in.fail("trust", "Gemini CLI does not trust this folder, and in such a one it skips every hook",
			"start gemini here, and trust the folder")
	}
}

// geminiTrustsDir repeats Gemini CLI's own decision whether to trust the inspected directory.
func geminiTrustsDir(in *inspection) bool {
	if forced := in.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); forced == "true" || forced == "false" {
		return forced == "true"
	}
	if isEnabled, _ := in.setting(jsonfile.Path{"security", "folderTrust", "enabled"}); isEnabled == "false" {
		return true
	}
	rules, err := agent.ReadJSON(in.GeminiTrustFile())
	if err != nil {
		return false
	}
	// Of the rules that cover the directory, the one with the longest path decides.
	longest, isTrusted := 0, false
	for _, path := range rules.Keys(nil) {
		level := rules.Text(jsonfile.Path{path})
		covered := hostfs.RealPath(path)
		if level == "TRUST_PARENT" {
			covered = filepath.Dir(covered)
		}
		if hostfs.Within(in.dir, covered) && len(path) > longest {
			longest = len(path)
			isTrusted = level != "DO_NOT_TRUST"
		}
	}
	return isTrusted
}

// checkGeminiSandbox fails if Gemini CLI is given the name of a sandbox's program, in which cordon cannot work either.
func checkGeminiSandbox(in *inspection) {
	const effect = ", which turns on Gemini CLI's own sandbox, in which cordon cannot work"
	value, file := in.setting(jsonfile.Path{"tools", "sandbox"})
	isEnabled, _ := in.setting(jsonfile.Path{"tools", "sandbox", "enabled"})
	namesProgram := !slices.Contains([]string{"", "true", "false"}, value) && !strings.HasPrefix(value, "{")
	switch variable := in.Getenv("GEMINI_SANDBOX"); {
	case variable == "0" || variable == "false":
	case variable != "":
		in.fail("sandbox", "$GEMINI_SANDBOX is "+variable+effect, "unset it")
	case namesProgram || isEnabled == "true":
		in.fail("sandbox", file+" has tools.sandbox = "+value+effect, "remove that setting")
	}
}
