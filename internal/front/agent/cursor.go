package agent

import "cordon/internal/base/jsonfile"

// Cursor takes a rewrite, and wants a verdict in every answer. This follows its documentation, and has not met the program.
func cursor() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			own := handler{Command: a.hookCommand(), Timeout: hookTimeout}
			guard := own
			guard.FailClosed = true
			return []entry{{jsonfile.Path{"version"}, "1", formatEntry}, hook("preToolUse", guard), hook("beforeReadFile", guard), hook("sessionEnd", own)}
		},
		effects: []string{
			"Cursor's rules now see each command as `cordon hook cursor run …`, so those that allow or deny a program no longer match",
			`Cursor wants a verdict from every hook, so the hook answers "allow" to whatever it does not refuse`,
			"this follows Cursor's documentation, and has not been run with Cursor itself",
		},
		events: map[string]hookEvent{"preToolUse": beforeTool, "beforeReadFile": beforeRead, "sessionEnd": atEnd},
		assent: `{"permission":"allow"}`,
		rewrite: func(input arguments, _ string) string {
			return `{"permission":"allow","updated_input":` + input.String() + "}"
		},
		refuse: func(reason string) string {
			return `{"permission":"deny","user_message":` + jsonfile.Encode(reason) + `,"agent_message":` + jsonfile.Encode(reason) + "}"
		},
	}
}
