package setup

import (
	"cmp"

	"cordon/internal/base/policy"
)

// The flags of "agent add" that stand for [Choices].
const (
	AutoApproveFlag    = "auto-approve"
	NoAgentSandboxFlag = "no-agent-sandbox"
)

// A Choice is what the user has said about something that "agent add" does only on request.
type Choice uint8

// Without a word from the user, what an earlier "agent add" has chosen stays.
const (
	Keep Choice = iota
	SwitchOn
	SwitchOff
)

// Choices are the safeguards of an agent's own that the user gives up, as cordon takes their place.
type Choices struct {
	// AutoApprove has the hook approve the commands that will be confined, so that the agent does not ask about them.
	AutoApprove Choice
	// NoAgentSandbox switches Codex's own sandbox off.
	NoAgentSandbox Choice
}

// Offer asks the user about each choice that is open, would change something, and can be made.
// ask shows what a yes means and then the question, and returns the answer.
func (a *Agent) Offer(project string, choices *Choices, ask func(meaning []string, question string) bool) {
	stored, err := a.ReadReceipt(a.SettingsPath(project))
	if err != nil {
		return // Add reports this.
	}
	if choices.AutoApprove == Keep && !stored.AutoApprove && a.checkAutoApprove() == nil {
		meaning := []string{
			a.Title() + " need not ask you about a command that cordon confines. Your deny and ask rules still win.",
			"Such a command can still change or delete the project's files, and use what the policy allows.",
		}
		if ask(meaning, "stop "+a.Title()+"'s prompts for confined commands?") {
			choices.AutoApprove = SwitchOn
		}
	}
	if choices.NoAgentSandbox != Keep || a.checkNoAgentSandbox(project) != nil {
		return
	}
	if in := a.inspectSettings(project, checkCodexSandbox); len(in.Findings) > 0 {
		meaning := []string{
			"cordon cannot work inside Codex's own sandbox, so every command fails while that is on.",
			"With it off, cordon's hook alone holds Codex's commands and edits, and a project that you trust in Codex " +
				"can switch hooks off.",
		}
		if ask(meaning, "switch it off in "+a.Short(a.codexConfigFor(project))+", until you remove cordon?") {
			choices.NoAgentSandbox = SwitchOn
		}
	}
}

// checkChoices refuses a choice that the agent does not have.
func (a *Agent) checkChoices(project string, choices Choices) error {
	var autoApproveErr, sandboxErr error
	if choices.AutoApprove == SwitchOn {
		autoApproveErr = a.checkAutoApprove()
	}
	if choices.NoAgentSandbox == SwitchOn {
		sandboxErr = a.checkNoAgentSandbox(project)
	}
	return cmp.Or(autoApproveErr, sandboxErr)
}

func (a *Agent) checkAutoApprove() error {
	var reason string
	switch a.Name {
	case claudeName:
		return nil
	case "copilot":
		reason = "a hook's approval would override your own deny rules"
	case "gemini", "opencode":
		reason = "it takes no approval from a hook or a plugin"
	default:
		reason = "your own rules do not match a command that the hook has rewritten, and so could not win"
	}
	return &policy.Error{
		Cause: "--" + AutoApproveFlag + " is not for " + a.Title() + ": " + reason,
		Hint:  "leave it out, and choose in " + a.Title() + "'s own settings when it is to ask",
	}
}

func (a *Agent) checkNoAgentSandbox(project string) error {
	if a.Name != codexName {
		return &policy.Error{
			Cause: "--" + NoAgentSandboxFlag + " is for Codex, whose own sandbox is on by default",
			Hint:  "leave it out; cordon agent status " + a.Name + " says if a sandbox is in the way",
		}
	}
	if in := a.inspectSettings(project, (*inspection).checkHooksOn); len(in.Findings) > 0 {
		first := in.Findings[0]
		return &policy.Error{Cause: "Codex's own sandbox stays on, as " + first.Text, Hint: first.Remedy}
	}
	return nil
}
