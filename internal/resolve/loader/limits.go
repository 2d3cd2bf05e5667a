package loader

import (
	"fmt"
	"strings"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// parse reads a value of the resource's key.
func parseLimit(r policy.Resource, text string, origin policy.Origin) (limit policy.Limit, err error) {
	switch word := strings.ToLower(strings.TrimSpace(text)); {
	case word == "none":
		return policy.Limit{Origin: origin}, nil
	case word == "auto" && (r == policy.Memory || r == policy.Disk):
		return policy.Limit{Auto: true, AutoOrigin: origin}, nil
	}
	var hint string
	switch r {
	case policy.Memory, policy.Disk:
		hint = `write a number and a unit, such as "512m" or "2 GiB", or "auto" or "none"`
		limit.Amount, err = parseSize(text, mebibyte)
	case policy.Output:
		hint = `write a number and a unit, such as "64k" or "10 MiB", or "none"`
		limit.Amount, err = parseSize(text, 1)
	case policy.CPUs:
		hint = `write a number from 0.01 up, such as 2 or 0.5, or "none"`
		limit.Amount, err = parseCPUs(text)
	case policy.CPUTime:
		hint = config.DurationHint
		var duration time.Duration
		duration, err = config.ParseDuration(text)
		limit.Amount = int64(duration)
	default:
		hint = `write a whole number, such as 512, or "none"`
		limit.Amount, err = parseCount(text)
	}
	if err == nil && limit.Amount == 0 {
		err = fmt.Errorf("%q could mean nothing at all or no limit", text)
	}
	if limit.Origin = origin; err != nil {
		return policy.Limit{}, policy.Mistake(origin, err.Error(), hint)
	}
	return limit, nil
}

// lowerTo takes from wish what narrows. It reports whether the rest would have widened.
func lowerTo(l *policy.Limit, wish policy.Limit) (widens bool) {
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
			} else if lowerTo(&limit, wish) {
				l.ignore(l.entries[resource.Key()][0])
			}
			r.spec.Limits[resource] = limit
		}
		r.spec.NoPtrace = r.spec.NoPtrace || len(l.entries[keyNoPtrace]) > 0
		r.spec.Tripwires = r.spec.Tripwires || len(l.entries[keyTripwires]) > 0
	}
}
