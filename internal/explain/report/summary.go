package report

import (
	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
)

// SetSummary fills in what the command was seen to do. It leaves no list nil, which JSON would spell as null.
func (r *Report) SetSummary(summary event.Summary, workspace string) {
	r.Written = relativeTo(workspace, summary.Written)
	r.Removed = relativeTo(workspace, summary.Removed)
	r.Denials = append([]event.Denial{}, summary.Denials...)
	r.Connections = append([]event.Connection{}, summary.Connections...)

	// The summary also counts for the programs and the renames, which only the log lists.
	r.LeftOut = map[string]int{}
	for _, list := range []string{"written", "removed", "denials", "connections", "unobserved"} {
		if count := summary.LeftOut[list]; count > 0 {
			r.LeftOut[list] = count
		}
	}
}

func relativeTo(workspace string, paths []string) []string {
	relative := []string{}
	for _, path := range paths {
		if path != workspace && hostfs.Within(path, workspace) {
			path = path[len(workspace)+1:]
		}
		relative = append(relative, path)
	}
	return relative
}
