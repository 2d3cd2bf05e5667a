package agent

import (
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
	"cordon/internal/base/store"
	"cordon/internal/explain/display"
	"cordon/internal/front/agent/addeddirs"
	"cordon/internal/front/agent/news"
)

// grantNamedDirs grants the directories that the agent's command line adds, once in a conversation.
// Claude Code's transcript tells which of them it has taken only from the first tool call on.
func (a *Agent) grantNamedDirs(c *conversation, p *payload) {
	mark := filepath.Join(c.NewsDir(), "added-dirs")
	if hostfs.Exists(mark) {
		return
	}
	paths := addeddirs.Named(a.Name, proc.Arguments(c.Process.PID), c.Start, a.Home)
	if a.Name == "codex" && len(paths) == 0 {
		paths = addeddirs.NamedToCodexDaemon(c.Process.PID, c.Transcript, c.Start, a.Home)
	}
	// The mark comes first, so that a directory which takes too long to search blocks one tool call and not all.
	if len(paths) == 0 || hostfs.Replace(mark, []byte(store.Line())) != nil {
		return
	}
	if a.Name == claudeName {
		paths = addeddirs.KeptByClaude(paths, c.Transcript, p.ClaudeCall)
	}
	for _, note := range addeddirs.Grant(a.grantRequest(c), paths) {
		_ = news.Of(c).Post(note, 0) // A refusal in that directory gets a note of its own.
	}
}

// grantAddedDir answers Claude Code's event DirectoryAdded.
// The event has other sources than a typed /add-dir, and the model can cause some of those.
func (a *Agent) grantAddedDir(c *conversation, p *payload) Answer {
	if p.Source != "slash_command" || !filepath.IsAbs(p.Directory) {
		return Answer{}
	}
	notes := addeddirs.Grant(a.grantRequest(c), []string{filepath.Clean(p.Directory)})
	if len(notes) == 0 {
		return Answer{}
	}
	return Answer{Text: withSystemMessage("", "cordon: "+display.Printable(notes[0]))}
}
