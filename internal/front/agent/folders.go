package agent

import (
	"path/filepath"

	"cordon/internal/base/proc"
	"cordon/internal/explain/display"
	"cordon/internal/front/agent/addeddirs"
)

// grantNamedDirs grants the directories that the command line of a new conversation's agent adds.
// Nobody would see a note here. A refusal in a directory that is left out says how to allow it.
func (a *Agent) grantNamedDirs(c *conversation) {
	paths := addeddirs.Named(a.Name, proc.Arguments(c.Process.PID), c.Start, a.Home)
	if a.Name == "codex" && len(paths) == 0 {
		paths = addeddirs.NamedToCodexDaemon(c.Process.PID, c.Transcript, c.Start, a.Home)
	}
	addeddirs.Grant(a.grantRequest(c), paths)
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
