package advice

import (
	"fmt"

	"cordon/internal/ledger"
)

// Failures explains the connections that were allowed and came to nothing. The command saw only a reset.
func Failures(connections []ledger.Connection) (notes []string) {
	for _, c := range connections {
		if c.Error != "" && c.Protocol != ledger.ProtocolLookup && len(notes) < maxListed {
			notes = append(notes, fmt.Sprintf("%s is allowed, but a connection to it failed: %s", c.Target, c.Error))
		}
	}
	return notes
}
