package agent

import (
	"slices"

	"cordon/internal/base/hostfs"
)

// approves reports whether the hook is to approve a call that it has no objection to, so that Claude Code does not ask.
// A repository's settings can set the variables from which cordon's own paths come, so those must lie outside it.
func (a *Agent) approves(call *toolCall, mode string) bool {
	// In plan mode nothing is to change, and the other modes have no prompts to stop.
	if a.Name != claudeName || !slices.Contains([]string{"default", "manual", "acceptEdits"}, mode) {
		return false
	}
	project := call.conversation.Project
	prefix := a.Getenv(ClaudePrefixVariable)
	isThisCordon := prefix == a.ShellLink() && hostfs.RealPath(prefix) == hostfs.RealPath(a.Binary)
	isProjects := hostfs.Within(a.stateDir, project) || hostfs.Within(hostfs.RealPath(a.linksDir), project)
	return call.isPlainCommand() && isThisCordon && !isProjects && a.HasAutoApprove(project)
}

// HasAutoApprove reports whether the user has chosen that for all projects, or for this one.
func (a *Agent) HasAutoApprove(project string) bool {
	return slices.ContainsFunc([]string{a.UserSettingsPath(), a.SettingsPath(project)}, func(path string) bool {
		stored, err := a.ReadReceipt(path)
		return err == nil && stored.AutoApprove
	})
}

// isPlainCommand reports whether all that a call does is to start a script. With another argument Claude Code may act
// by itself, unconfined, as Monitor does when it is given a WebSocket.
func (c *toolCall) isPlainCommand() bool {
	known := []string{"command", "description", "timeout", "timeout_ms", "run_in_background", "persistent"}
	for name := range c.input {
		if !slices.Contains(known, name) {
			return false
		}
	}
	script, _ := c.input.Text("command")
	return script != "" && c.agent.Data.Tools.Shell.Matches(c.tool)
}
