package notes

import (
	"fmt"

	"cordon/internal/base/event"
)

// Failures explains the connections that were allowed and came to nothing. The command saw only a reset.
func Failures(connections []event.Connection) (notes []string) {
	for _, c := range connections {
		if c.Error != "" && c.Protocol != event.ProtocolLookup && len(notes) < maxListed {
			notes = append(notes, fmt.Sprintf("%s is allowed, but a connection to it failed: %s", c.Target, c.Error))
		}
	}
	return notes
}
