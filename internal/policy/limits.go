package policy

import (
	"fmt"
	"slices"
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
func (r Resource) Key() string { return limitsTable + string(r) }

// Flag returns the name of the key's twin, without its dashes.
func (r Resource) Flag() string { return strings.ReplaceAll(string(r), "_", "-") }

// Format writes an amount as a policy would.
func (r Resource) Format(amount int64) string {
	switch r {
	case Memory, Disk, Output:
		return formatSize(amount)
	case CPUs:
		return fmt.Sprint(float64(amount) / WholeCPU)
	case CPUTime:
		return time.Duration(amount).String()
	default:
		return fmt.Sprint(amount)
	}
}

const limitsTable = "limits."

func resourceOf(key string) (Resource, bool) {
	name, inTable := strings.CutPrefix(key, limitsTable)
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
	return l.Amount != 0 && l.Origin.Source != builtinSource+"default.toml"
}

// parse reads a value of the resource's key.
func (r Resource) parse(text string, origin Origin) (limit Limit, err error) {
	switch word := strings.ToLower(strings.TrimSpace(text)); {
	case word == "none":
		return Limit{Origin: origin}, nil
	case word == "auto" && (r == Memory || r == Disk):
		return Limit{Auto: true, AutoOrigin: origin}, nil
	}
	var hint string
	switch r {
	case Memory, Disk:
		hint = `write a number and a unit, such as "512m" or "2 GiB", or "auto" or "none"`
		limit.Amount, err = parseSize(text, mebibyte)
	case Output:
		hint = `write a number and a unit, such as "64k" or "10 MiB", or "none"`
		limit.Amount, err = parseSize(text, 1)
	case CPUs:
		hint = `write a number from 0.01 up, such as 2 or 0.5, or "none"`
		limit.Amount, err = parseCPUs(text)
	case CPUTime:
		hint = durationHint
		var duration time.Duration
		duration, err = ParseDuration(text)
		limit.Amount = int64(duration)
	default:
		hint = `write a whole number, such as 512, or "none"`
		limit.Amount, err = parseCount(text)
	}
	if err == nil && limit.Amount == 0 {
		err = fmt.Errorf("%q could mean nothing at all or no limit", text)
	}
	if limit.Origin = origin; err != nil {
		return Limit{}, mistake(origin, err.Error(), hint)
	}
	return limit, nil
}

// lowerTo takes from wish what narrows. It reports whether the rest would have widened.
func (l *Limit) lowerTo(wish Limit) (widens bool) {
	switch {
	case wish.Auto:
		l.Auto, l.AutoOrigin = true, wish.AutoOrigin
		return l.Amount != 0
	case wish.Amount != 0 && (l.Amount == 0 || wish.Amount < l.Amount):
		l.Amount, l.Origin = wish.Amount, wish.Origin // Auto stays, as the amount may be more than the machine has
		return false
	}
	return wish.Amount != l.Amount || wish.Amount == 0 && l.Auto
}

// setLimits applies [limits], but for the timeout. A file that only narrows can only lower one.
func (r *resolver) setLimits(layers []*layer) {
	r.spec.Limits = r.builtin.limits
	for _, l := range layers {
		for resource, wish := range l.limits {
			limit := r.spec.Limits[resource]
			if !l.narrowsOnly {
				limit = wish
			} else if limit.lowerTo(wish) {
				l.ignore(l.entries[resource.Key()][0])
			}
			r.spec.Limits[resource] = limit
		}
		r.spec.NoPtrace = r.spec.NoPtrace || len(l.entries[keyNoPtrace]) > 0
		r.spec.Tripwires = r.spec.Tripwires || len(l.entries[keyTripwires]) > 0
	}
}
