package conversations

import (
	"os"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

func subagentFile(id string) string { return "subagent-" + store.Name(id) }

// Join returns the conversation to which a subagent belongs, for an agent that gives each subagent an id of its own.
// parent is the id of the conversation, or of another subagent that has joined it. If it is neither, Join returns nil.
func Join(stateDir, agent, id, parent string) (*Conversation, error) {
	c, err := ofSubagent(stateDir, parent)
	if c == nil && err == nil {
		c, err = Read(stateDir, agent, parent)
	}
	if c == nil {
		return nil, err
	}
	mark := filepath.Join(c.NewsDir(), subagentFile(id))
	if hostfs.Exists(mark) {
		return c, nil
	}
	return c, hostfs.Replace(mark, []byte(store.Line()))
}

// ofSubagent returns the conversation that a subagent has joined, or nil.
func ofSubagent(stateDir, id string) (*Conversation, error) {
	entries, _ := os.ReadDir(newsRoot(stateDir)) // There is no directory until a conversation needs it.
	for _, entry := range entries {
		if hostfs.Exists(filepath.Join(newsRoot(stateDir), entry.Name(), subagentFile(id))) {
			return readFile(stateDir, filepath.Join(dir(stateDir), entry.Name()))
		}
	}
	return nil, nil
}
