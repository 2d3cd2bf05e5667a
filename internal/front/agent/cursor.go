package agent

import (
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/filetools"
)

// cursorAdapter has the hook rewrite each command. Cursor wants "allow" or "deny" in every answer.
// This adapter follows Cursor's documentation, and has not been tested with the program.
func cursorAdapter() adapter {
	return adapter{
		events: map[string]hookEvent{
			"preToolUse":     beforeTool,
			"beforeReadFile": beforeRead,
			"sessionEnd":     conversationEnd,
		},
		allowAnswer:   `{"permission":"allow"}`,
		showsRefusals: true,
		showLine:      func(answer, line string) string { return withMember(answer, "user_message", line) },
		rewriteAnswer: func(input filetools.Arguments, _ string) string {
			return `{"permission":"allow","updated_input":` + input.String() + "}"
		},
		refuseAnswer: func(reason string) string {
			message := jsonfile.Encode(reason)
			return `{"permission":"deny","user_message":` + message + `,"agent_message":` + message + "}"
		},
	}
}
