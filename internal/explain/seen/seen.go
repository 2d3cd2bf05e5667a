// Package seen remembers which of cordon's messages the user has seen, so that one need not hold them up again.
package seen

import (
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// A Message is a text, and where it has been shown.
type Message struct {
	// Project is empty for a message that is the same everywhere.
	Project, Text string
}

// path returns the file whose presence says that the message was seen.
func (m Message) path(stateDir string) string {
	return hostfs.Join(stateDir, "seen/"+store.LongName(m.Project+"\x00"+m.Text))
}

// IsNew reports whether the message has not been marked.
func (m Message) IsNew(stateDir string) bool { return !hostfs.Exists(m.path(stateDir)) }

// Mark records that the user has seen the message. If that fails, it merely counts as new the next time too.
func (m Message) Mark(stateDir string) {
	_ = hostfs.Replace(m.path(stateDir), []byte(store.VersionText+"\n"))
}
