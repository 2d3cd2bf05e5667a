package policy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Resource is something of which a run may use only so much.
type Resource string

// The resources, as policies and results name them.
const (
	Memory    Resource = "memory"     // in bytes
	Pids      Resource = "pids"       // processes and threads
	CPUs      Resource = "cpus"       // in parts of WholeCPU
	CPUTime   Resource = "cpu_time"   // in nanoseconds
	Disk      Resource = "disk"       // in bytes
	OpenFiles Resource = "open_files" // of each process
	Output    Resource = "output"     // in bytes, of each captured stream
)

// WholeCPU is the amount that stands for one CPU.
const WholeCPU = 1000

// Resources lists them all.
var Resources = []Resource{Memory, Pids, CPUs, CPUTime, Disk, OpenFiles, Output}

// Key returns the key that limits the resource.
func (r Resource) Key() string { return LimitsTable + string(r) }

// Flag returns the name of the key's twin, without its dashes.
func (r Resource) Flag() string { return strings.ReplaceAll(string(r), "_", "-") }

// Format writes an amount as a policy would.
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

const LimitsTable = "limits."

func ResourceOf(key string) (Resource, bool) {
	name, inTable := strings.CutPrefix(key, LimitsTable)
	return Resource(name), inTable && slices.Contains(Resources, Resource(name))
}

// A Limit bounds one resource. The zero value bounds nothing.
type Limit struct {
	// Amount is zero if there is no fixed one.
	Amount int64
	Origin Origin
	// Auto is set if the run must also leave the machine some of what it has free.
	Auto       bool
	AutoOrigin Origin
}

// IsChosen reports whether there is a fixed amount other than the default policy's.
func (l Limit) IsChosen() bool {
	return l.Amount != 0 && l.Origin.Source != BuiltinSource+"default.toml"
}

// SizeUnits each stand for 1024 of the one before, however they are spelt, as in Docker.
var SizeUnits = [][]string{
	{"B", "", "byte", "bytes"},
	{"KiB", "k", "ki", "kb", "kilobyte", "kilobytes"},
	{"MiB", "m", "mi", "mb", "megabyte", "megabytes"},
	{"GiB", "g", "gi", "gb", "gigabyte", "gigabytes"},
	{"TiB", "t", "ti", "tb", "terabyte", "terabytes"},
}

// FormatSize rounds to two decimals.
func FormatSize(size int64) string {
	count, power := float64(size), 0
	for ; count >= 1024 && power < len(SizeUnits)-1; power++ {
		count /= 1024
	}
	return strconv.FormatFloat(math.Round(count*100)/100, 'f', -1, 64) + SizeUnits[power][0]
}
