package notes

import (
	"fmt"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

var limitNouns = map[policy.Resource]string{
	policy.Memory: "of memory", policy.Pids: "processes and threads", policy.Disk: "of disk", policy.CPUTime: "of CPU time",
}

// limitNote explains why a run was ended.
func limitNote(d event.Denial) string {
	resource := policy.Resource(d.Target)
	switch {
	case d.Target == event.Tripwire:
		return fmt.Sprintf("%s was ended for %s (%s); only a policy that is not strict allows it to go on", d.Program, d.Detail, d.Rule)
	case d.Fix == "":
		return fmt.Sprintf("%s was ended for using %s %s, nearly all that the machine had left (%s); free some, or set a limit of your own with --%s",
			d.Program, d.Detail, limitNouns[resource], d.Rule, resource.Flag())
	}
	return fmt.Sprintf("%s was ended for using more than %s %s (%s); allow more with %s", d.Program, d.Detail, limitNouns[resource], d.Rule, d.Fix)
}
