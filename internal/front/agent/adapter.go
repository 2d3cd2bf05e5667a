package agent

import (
	"cordon/internal/base/policy"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/front/mcp"
	"cordon/internal/resolve/loader"
)

// Names lists the agents that have an adapter.
var Names = []string{claudeName, "codex", "gemini", "opencode", "copilot", "cursor"}

func adapterFor(name string) (a adapter, isKnown bool) {
	switch name {
	case claudeName:
		return claudeAdapter(), true
	case "codex":
		return codexAdapter(), true
	case "gemini":
		return geminiAdapter(), true
	case "opencode":
		return opencodeAdapter(), true
	case "copilot":
		return copilotAdapter(), true
	case "cursor":
		return cursorAdapter(), true
	}
	return adapter{}, false
}

// An adapter holds what differs between agents and cannot be written as data.
// Only events, rewriteAnswer, refuseAnswer and showLine are required.
type adapter struct {
	// events maps the agent's names for the events at which it calls the hook.
	events map[string]hookEvent
	// allowAnswer lets a tool call go ahead as it is.
	allowAnswer string
	// rewriteAnswer lets it go ahead with other arguments. remark is for the model, if the agent can pass one on.
	rewriteAnswer func(input filetools.Arguments, remark string) string
	// refuseAnswer stops it, with a reason for the model.
	refuseAnswer func(reason string) string
	// readCopyAnswer is like rewriteAnswer, and also approves the call, since a stored masked copy lies outside the
	// project. If the agent has no such answer, the call is refused with the copy's text.
	readCopyAnswer func(input filetools.Arguments, remark string) string
	// guessAnswer is like refuseAnswer, and also ends the model's turn. It is for an agent that calls the hook for an
	// edit only once it has found the old text in the file. A model could otherwise guess a secret letter by letter.
	guessAnswer func(reason string) string
	// usesCordonShell is set for an agent that starts its commands through cordon-shell. It reports whether the agent
	// that is calling the hook really does. For any other agent, the hook rewrites each command to start with cordon.
	usesCordonShell func(*Agent, *payload) bool
	// isOtherAgent recognises a call from another agent, which has read this agent's settings as its own.
	isOtherAgent func(*Agent, *payload) bool
	// checkCall may refuse a tool call for a reason that only this agent has.
	checkCall func(*toolCall) (reason string, err error)

	// showLine adds to an answer, which may be "", a line that the person sees.
	showLine func(answer, line string) string
	// showsRefusals is set if the person sees the reason of a refuseAnswer, which then needs no line.
	showsRefusals bool
	// remarkAnswer tells the model something, at an event that decides nothing.
	remarkAnswer func(event, remark string) string
	// formsFor is set for an agent that shows the forms of an MCP server. It reports whether the server that is this
	// process can reach the person in a conversation of the process that has started it.
	formsFor func(*Agent, *conversation, mcp.Introduction) bool
	// isInteractive reports whether a process of the agent has a person before it. It is nil if that cannot be told.
	isInteractive func(*Agent, conversations.Process) bool
	// blocksOnTimeout is set if the agent refuses a tool call whose hook takes too long. Only then may that hook wait.
	blocksOnTimeout bool
	// promptAnswer is like rewriteAnswer, and has the agent ask the person first, with this question.
	promptAnswer func(input filetools.Arguments, question string) string

	// setVariables sets the $AGENT_ variables that depend on the conversation, for the rules in policies/agents.
	setVariables func(*Agent, *conversation)
	// prepareCommand adapts a command before it is confined.
	prepareCommand func(*Agent, *Command, *conversation) error

	// configuredAPIs returns the APIs that the user's settings for the agent name, for "agent run".
	configuredAPIs func(*Agent) []loader.API
	// prepareLaunch adds the arguments and variables with which "agent run" starts the agent.
	prepareLaunch func(*Agent, *launch) error
	// prepareSession puts files into the session before "agent run" starts the agent, once the policy is known.
	prepareSession func(*Agent, *policy.Spec) error
}
