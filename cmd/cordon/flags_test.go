package main

import "testing"

// pflag panics if a flag is defined twice. These are all the commands that take the flags of the policy's keys.
func TestNoKeysFlagClashesWithACommandsOwn(t *testing.T) {
	var status int
	for name, define := range map[string]func(){
		"cordon":           func() { new(options).runFlags() },
		"cordon agent run": func() { agentRunCommand(&status) },
		"cordon explain":   func() { explainCommand() },
		"cordon learn":     func() { learnCommand(&status) },
		"cordon mcp":       func() { mcpCommand(&status) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if clash := recover(); clash != nil {
					t.Errorf("%v; rename the key's flag in internal/resolve/config/keys.go", clash)
				}
			}()
			define()
		})
	}
}
