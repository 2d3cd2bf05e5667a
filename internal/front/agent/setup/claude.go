package setup

import (
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
)

func claudeAdapter() adapter {
	return adapter{
		entries: claudeEntries,
	}
}

func claudeEntries(a *Agent) []entry {
	// The hook is one command line, and has no "args": Copilot CLI and Cursor run it too, and would drop those.
	plain := handler{Type: "command", Command: a.HookCommand(), Timeout: hookTimeoutSeconds}
	failClosed := plain
	failClosed.OnFailure = "block"
	return []entry{
		{
			kind:  exclusiveShellEntry,
			path:  jsonfile.Path{"env", agent.ClaudePrefixVariable},
			value: jsonfile.Encode(a.ShellLink()),
		},
		newHookEntry("PreToolUse", handlerGroup{Matcher: "*", Hooks: []handler{failClosed}}),
		newHookEntry("SessionEnd", handlerGroup{Hooks: []handler{plain}}),
		optional(newHookEntry("PostToolUse", handlerGroup{Matcher: "*", Hooks: []handler{plain}})),
		optional(newHookEntry("PostToolUseFailure", handlerGroup{Matcher: "*", Hooks: []handler{plain}})),
		optional(newHookEntry("DirectoryAdded", handlerGroup{Hooks: []handler{plain}})),
		optional(newHookEntry("UserPromptSubmit", handlerGroup{Hooks: []handler{plain}})),
	}
}
