package agent

import (
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/filetools"
)

// cursorAdapter has the hook rewrite each command. Cursor wants "allow" or "deny" in every answer.
// This adapter follows Cursor's documentation, and has not been tested with the program.
func cursorAdapter() adapter {
	return adapter{
		entries: cursorEntries,
		addNotes: []string{
			"Cursor's rules now see each command as `cordon hook cursor run …`, " +
				"so those that allow or deny a program no longer match",
			`Cursor wants a verdict from every hook, so the hook answers "allow" to whatever it does not refuse`,
			"this follows Cursor's documentation, and has not been run with Cursor itself",
		},
		events: map[string]hookEvent{
			"preToolUse":     beforeTool,
			"beforeReadFile": beforeRead,
			"sessionEnd":     conversationEnd,
		},
		allowAnswer: `{"permission":"allow"}`,
		showLine:    func(answer, line string) string { return withMember(answer, "user_message", line) },
		rewriteAnswer: func(input filetools.Arguments, _ string) string {
			return `{"permission":"allow","updated_input":` + input.String() + "}"
		},
		refuseAnswer: func(reason string) string {
			message := jsonfile.Encode(reason)
			return `{"permission":"deny","user_message":` + message + `,"agent_message":` + message + "}"
		},
	}
}

func cursorEntries(a *Agent) []entry {
	plain := handler{Command: a.hookCommand(), Timeout: hookTimeoutSeconds}
	failClosed := plain
	failClosed.FailClosed = true
	return []entry{
		versionEntry(),
		newHookEntry("preToolUse", failClosed),
		newHookEntry("beforeReadFile", failClosed),
		newHookEntry("sessionEnd", plain),
	}
}
