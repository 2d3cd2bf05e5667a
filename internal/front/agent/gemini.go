package agent

import (
	"cmp"
	"path/filepath"

	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/filetools"
	"cordon/policies"
)

// geminiTrustVariable names the file that lists the directories which the user trusts.
const geminiTrustVariable = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"

// geminiAdapter has the hook rewrite each command. Gemini CLI has no setting that makes a hook fail closed.
func geminiAdapter() adapter {
	return adapter{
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

// GeminiTrustFile returns the file in which Gemini CLI lists the directories that the user trusts.
func (a *Agent) GeminiTrustFile() string {
	return cmp.Or(a.Getenv(geminiTrustVariable), a.OwnDir()+"/trustedFolders.json")
}

// prepareGeminiLaunch passes the notice as the GEMINI.md of an additional directory. Gemini CLI would ask whether to
// trust that directory, so it also gets a copy of the user's list of trusted directories that includes it.
func prepareGeminiLaunch(a *Agent, l *launch) error {
	trusted, err := ReadJSON(a.GeminiTrustFile())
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
