package agent

import "strings"

// RunWord follows `cordon hook NAME` in a rewritten command, before the conversation and the script.
const RunWord = "run"

func (a *Agent) hookCommand() string { return quote(a.cordon) + " hook " + a.Name }

// wrap returns the command that runs script confined. One that is already
// wrapped, by another hook or by the model, is wrapped anew, for this conversation.
func (a *Agent) wrap(id, script string) string {
	head := a.hookCommand() + " " + RunWord + " "
	for strings.HasPrefix(script, head) {
		other, word, _ := strings.Cut(script[len(head):], " ")
		inner := unquote(word)
		if !isID(other) || quote(inner) != word {
			break
		}
		script = inner
	}
	return head + id + " " + quote(script)
}

// quote makes text one word for sh, bash, zsh and fish alike. Unlike one that is meant for the eye, it keeps every byte.
func quote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./") == "" {
		return text
	}
	var word strings.Builder
	for rest := text; rest != "" || word.Len() == 0; {
		// In fish a backslash counts between single quotes too.
		end := strings.IndexAny(rest+"'", `'\`)
		if end == 0 && rest != "" {
			word.WriteString(`\` + rest[:1])
			end = 1
		} else {
			word.WriteString("'" + rest[:end] + "'")
		}
		rest = rest[end:]
	}
	return word.String()
}

// unquote is the inverse of quote, and says nothing of any other word.
func unquote(word string) string {
	var text strings.Builder
	for isQuoted, i := false, 0; i < len(word); i++ {
		switch {
		case word[i] == '\'':
			isQuoted = !isQuoted
		case word[i] == '\\' && !isQuoted && i+1 < len(word):
			i++
			fallthrough
		default:
			text.WriteByte(word[i])
		}
	}
	return text.String()
}
