package logview

import (
	"fmt"
	"io"

	"cordon/internal/explain/audit"
	"cordon/internal/explain/display"
)

// Verification writes what [audit.Verify] has found: the faults, or else how much of the log is intact.
func Verification(w io.Writer, verdict audit.Verdict) error {
	var out display.Table
	if verdict.FaultCount > 0 {
		for _, fault := range verdict.Faults {
			out.Row(fault)
		}
		if more := verdict.FaultCount - len(verdict.Faults); more > 0 {
			out.Row(fmt.Sprintf("and %d more faults", more))
		}
		return out.Print(w)
	}
	out.Row(fmt.Sprintf("%d entries are intact", verdict.Entries))
	if verdict.Torn > 0 {
		out.Row(fmt.Sprintf("lines that a crash left unfinished: %d", verdict.Torn))
	}
	if verdict.Entries > 0 {
		out.Row("the last one's hash is " + verdict.Last)
	}
	return out.Print(w)
}
