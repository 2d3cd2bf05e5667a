package agent

import "strings"

// RunWord is the word that marks a rewritten command: "cordon hook NAME run ID SCRIPT".
const RunWord = "run"

// hookCommand returns the command line by which the agent's settings call the hook.
func (a *Agent) hookCommand() string { return quote(a.binary) + " hook " + a.Name }

// wrap returns the command line that runs script confined, in the conversation id.
//
// script may be wrapped already, by a second copy of the hook or by a model that imitates what it has seen.
// That wrapping is taken off first, so that the model cannot choose another conversation and its project.
func (a *Agent) wrap(id, script string) string {
	prefix := a.hookCommand() + " " + RunWord + " "
	for strings.HasPrefix(script, prefix) {
		otherID, word, _ := strings.Cut(script[len(prefix):], " ")
		inner := unquote(word)
		if !isSafeID(otherID) || quote(inner) != word {
			break // There is more than one wrapped script, so all of it runs inside the new wrapping.
		}
		script = inner
	}
	return prefix + id + " " + quote(script)
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// hasOnly reports whether every character of text is among allowed.
func hasOnly(text, allowed string) bool { return strings.Trim(text, allowed) == "" }

// quote makes text one word for sh, bash, zsh and fish alike. shell.Quote is for messages, and suits only bash.
func quote(text string) string {
	if text == "" {
		return "''"
	}
	if hasOnly(text, alphanumeric+"-_./") {
		return text
	}
	var word strings.Builder
	for text != "" {
		// In fish a backslash is special between single quotes too, so it goes outside them, as a quote does.
		end := strings.IndexAny(text, `'\`)
		switch {
		case end == 0:
			word.WriteString(`\` + text[:1])
			end = 1
		case end < 0:
			word.WriteString("'" + text + "'")
			end = len(text)
		default:
			word.WriteString("'" + text[:end] + "'")
		}
		text = text[end:]
	}
	return word.String()
}

// unquote is the inverse of [quote]. It knows only single quotes and backslashes, so a caller that must be sure of
// the result checks that quoting it gives word again.
func unquote(word string) string {
	var text strings.Builder
	isInQuotes := false
	for i := 0; i < len(word); i++ {
		switch {
		case word[i] == '\'':
			isInQuotes = !isInQuotes
		case word[i] == '\\' && !isInQuotes && i+1 < len(word):
			i++
			text.WriteByte(word[i])
		default:
			text.WriteByte(word[i])
		}
	}
	return text.String()
}
