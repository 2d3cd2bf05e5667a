package agent

import (
	"strings"

	"cordon/internal/base/shell"
)

// RunWord is the word that marks a rewritten command: "cordon hook NAME run ID SCRIPT".
const RunWord = "run"

// HookCommand returns the command line by which the agent's settings call the hook.
func (a *Agent) HookCommand() string { return shell.QuotePortable(a.Binary) + " hook " + a.Name }

// wrap returns the command line that runs script confined, in the conversation id.
//
// script may be wrapped already, by a second copy of the hook or by a model that imitates what it has seen.
// That wrapping is taken off first, so that the model cannot choose another conversation and its project.
func (a *Agent) wrap(id, script string) string {
	return a.runPrefix() + id + " " + shell.QuotePortable(a.unwrap(script))
}

func (a *Agent) runPrefix() string { return a.HookCommand() + " " + RunWord + " " }

// unwrap takes off what [Agent.wrap] has put around a script.
func (a *Agent) unwrap(script string) string {
	prefix := a.runPrefix()
	for strings.HasPrefix(script, prefix) {
		otherID, word, _ := strings.Cut(script[len(prefix):], " ")
		inner := shell.UnquotePortable(word)
		if !isSafeID(otherID) || shell.QuotePortable(inner) != word {
			break // There is more than one wrapped script, so all of it runs inside the new wrapping.
		}
		script = inner
	}
	return script
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// hasOnly reports whether every character of text is among allowed.
func hasOnly(text, allowed string) bool { return strings.Trim(text, allowed) == "" }
