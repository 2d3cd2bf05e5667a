package setup

func cursorAdapter() adapter {
	return adapter{
		entries: cursorEntries,
		addNotes: []string{
			"Cursor's rules now see each command as `cordon hook cursor run …`, " +
				"so those that allow or deny a program no longer match",
			`Cursor wants a verdict from every hook, so the hook answers "allow" to whatever it does not refuse`,
			"this follows Cursor's documentation, and has not been run with Cursor itself",
		},
	}
}

func cursorEntries(a *Agent) []entry {
	plain := handler{Command: a.HookCommand(), Timeout: hookTimeoutSeconds}
	failClosed := plain
	failClosed.FailClosed = true
	return []entry{
		versionEntry(),
		newHookEntry("preToolUse", failClosed),
		newHookEntry("beforeReadFile", failClosed),
		newHookEntry("sessionEnd", plain),
	}
}
