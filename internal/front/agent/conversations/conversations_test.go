package conversations

import (
	"os"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

func save(t *testing.T, stateDir, id string, process Process) *Conversation {
	t.Helper()
	c := &Conversation{Header: store.NewHeader(), Agent: "codex", ID: id, Process: process, stateDir: stateDir}
	if err := c.Save(); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOnlyEndedConversationsAreSwept(t *testing.T) {
	stateDir := t.TempDir()
	self := ProcessOf(os.Getpid())
	running := save(t, stateDir, "running", self)
	ended := save(t, stateDir, "ended", Process{PID: self.PID, Birth: "earlier", Numbering: self.Numbering})
	elsewhere := save(t, stateDir, "elsewhere", Process{PID: 1, Birth: "earlier", Numbering: "another namespace"})
	later := save(t, stateDir, "later", ended.Process)
	if err := os.WriteFile(later.File(), []byte(`{"version":2}`), 0o600); err != nil {
		t.Fatal(err)
	}

	Sweep(stateDir)
	for _, c := range []*Conversation{running, ended, elsewhere, later} {
		if exists := hostfs.Exists(c.File()); exists == (c == ended) {
			t.Errorf("%s: exists is %v", c.ID, exists)
		}
	}
}
