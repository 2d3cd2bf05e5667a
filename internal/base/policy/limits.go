package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Resource is something of which a run may use only a limited amount.
type Resource string

// The resources, as policies and results name them, with the unit of their amounts.
const (
	Memory    Resource = "memory"     // bytes
	Pids      Resource = "pids"       // processes and threads
	CPUs      Resource = "cpus"       // thousandths of a CPU; see WholeCPU
	CPUTime   Resource = "cpu_time"   // nanoseconds
	Disk      Resource = "disk"       // bytes
	OpenFiles Resource = "open_files" // file descriptors in each process
	Output    Resource = "output"     // bytes in each captured stream
)

// WholeCPU is the amount of the resource CPUs that equals one CPU.
const WholeCPU = 1000

// Resources lists every resource. The order is part of [Spec.Digest].
var Resources = []Resource{Memory, Pids, CPUs, CPUTime, Disk, OpenFiles, Output}

// LimitsTable starts the name of every key in a policy's [limits] table.
const LimitsTable = "limits."

// Key returns the policy key that limits the resource, such as "limits.cpu_time".
func (r Resource) Key() string { return LimitsTable + string(r) }

// ResourceOf is the inverse of [Resource.Key]. It reports whether key limits a resource.
func ResourceOf(key string) (Resource, bool) {
	name, inTable := strings.CutPrefix(key, LimitsTable)
	return Resource(name), inTable && slices.Contains(Resources, Resource(name))
}

// Flag returns the name of the flag that limits the resource, without the leading dashes, such as "cpu-time".
func (r Resource) Flag() string { return strings.ReplaceAll(string(r), "_", "-") }

// Format returns an amount of the resource as it would be written in a policy.
func (r Resource) Format(amount int64) string {
	switch r {
	case Memory, Disk, Output:
		return FormatSize(amount)
	case CPUs:
		return fmt.Sprint(float64(amount) / WholeCPU)
	case CPUTime:
		return time.Duration(amount).String()
	default:
		return fmt.Sprint(amount)
	}
}

// A Limit bounds the use of one resource. The zero value means that there is no bound.
type Limit struct {
	// Amount is the fixed bound, or zero if there is none. Origin says where it was set.
	Amount int64
	Origin Origin
	// Auto is set if the run must also leave the machine a part of what is free. AutoOrigin says where it was set.
	Auto       bool
	AutoOrigin Origin
}

// IsChosen reports whether the user asked for a fixed amount, rather than getting that of the default policy.
func (l Limit) IsChosen() bool { return l.Amount != 0 && !l.Origin.IsDefaultPolicy() }
