package agent

import (
	"cmp"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/filetools"
	"cordon/policies"
)

const (
	// geminiHookName is the name by which Gemini CLI's settings can switch cordon's hook off.
	geminiHookName = "cordon"
	// geminiTrustVariable names the file that lists the directories which the user trusts.
	geminiTrustVariable = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"
)

// geminiAdapter has the hook rewrite each command. Gemini CLI has no setting that makes a hook fail closed.
func geminiAdapter() adapter {
	return adapter{
		entries: geminiEntries,
		addNotes: []string{
			"Gemini CLI's rules now see each command as `cordon hook gemini run …`, " +
				"so those that allow or deny a program no longer match",
			"the hook approves nothing; a rule that allows cordon allows every command, confined",
		},
		inspect: inspectGemini,
		events: map[string]hookEvent{
			"BeforeAgent":  beforeMessage,
			"BeforeTool":   beforeTool,
			"Notification": promptShown,
			"AfterTool":    afterTool,
			"SessionEnd":   conversationEnd,
		},
		showLine:     withSystemMessage,
		remarkAnswer: additionalContext,
		isInteractive: func(a *Agent, p conversations.Process) bool {
			// This repeats Gemini CLI's own decision. Headless, it would wait for ever at a prompt.
			isCI := a.Getenv("CI") == "true" || a.Getenv("GITHUB_ACTIONS") == "true"
			return !isCI && p.IsInteractive("-p", "--prompt")
		},
		promptAnswer: func(input filetools.Arguments, question string) string {
			return withMember(withSystemMessage(geminiRewrite(input, ""), question), "decision", "ask")
		},
		allowAnswer:   "{}",
		rewriteAnswer: geminiRewrite,
		refuseAnswer: func(reason string) string {
			return `{"decision":"deny","reason":` + jsonfile.Encode(reason) + "}"
		},
		setVariables: func(a *Agent, c *conversation) {
			// The transcript lies in "chats", in the directory that Gemini CLI keeps for the project.
			if chats := filepath.Dir(c.Transcript); filepath.Base(chats) == "chats" {
				a.Set("TEMPORARY", filepath.Dir(chats))
			}
		},
		prepareLaunch: prepareGeminiLaunch,
	}
}

func geminiRewrite(input filetools.Arguments, _ string) string {
	return `{"hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":` + input.String() + "}}"
}

func geminiEntries(a *Agent) []entry {
	const timeoutMilliseconds = hookTimeoutSeconds * 1000
	hooks := []handler{{Type: "command", Name: geminiHookName, Command: a.hookCommand(), Timeout: timeoutMilliseconds}}
	return []entry{
		newHookEntry("BeforeTool", handlerGroup{Matcher: ".*", Hooks: hooks}),
		newHookEntry("SessionEnd", handlerGroup{Hooks: hooks}),
		optional(newHookEntry("AfterTool", handlerGroup{Matcher: ".*", Hooks: hooks})),
		optional(newHookEntry("BeforeAgent", handlerGroup{Hooks: hooks})),
		optional(newHookEntry("Notification", handlerGroup{Hooks: hooks})),
	}
}

func (a *Agent) geminiTrustFile() string {
	return cmp.Or(a.Getenv(geminiTrustVariable), a.ownDir()+"/trustedFolders.json")
}

// prepareGeminiLaunch passes the notice as the GEMINI.md of an additional directory. Gemini CLI would ask whether to
// trust that directory, so it also gets a copy of the user's list of trusted directories that includes it.
func prepareGeminiLaunch(a *Agent, l *launch) error {
	trusted, err := readJSON(a.geminiTrustFile())
	if err != nil {
		return nil //nolint:nilerr // Gemini CLI reports what is wrong with the file.
	}
	if _, err := a.provideFile("GEMINI.md", policies.AgentNotice); err != nil {
		return err
	}
	if err := trusted.Set(jsonfile.Path{a.linksDir}, `"TRUST_FOLDER"`); err != nil {
		return err
	}
	trustFile, err := a.provideFile("trustedFolders.json", trusted.String())
	if err != nil {
		return err
	}
	l.arguments = []string{"--include-directories=" + a.linksDir}
	l.variables = []string{geminiTrustVariable + "=" + trustFile}
	return nil
}

func inspectGemini(in *inspection) {
	for _, layer := range in.layers {
		if strings.Contains(layer.Get(jsonfile.Path{"hooksConfig", "disabled"}), geminiHookName) {
			in.fail("hooks", in.short(layer.path)+" lists cordon under hooksConfig.disabled", "remove it there")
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
	rules, err := readJSON(in.geminiTrustFile())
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
