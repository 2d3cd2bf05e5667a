package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"cordon/internal/base/policy"
)

const (
	mebibyte = 1 << 20
	// The largest amounts leave room to double them, and to add to them.
	maxSize  = 1 << 60
	maxCount = 1 << 30
)

// parseLimit reads the value of a resource's key.
func parseLimit(resource policy.Resource, text string, origin policy.Origin) (policy.Limit, error) {
	canBeAuto := resource == policy.Memory || resource == policy.Disk
	switch word := keyword(text); {
	case word == "none":
		return policy.Limit{Origin: origin}, nil
	case word == "auto" && canBeAuto:
		return policy.Limit{Auto: true, AutoOrigin: origin}, nil
	}
	amount, advice, err := parseAmount(resource, text)
	if err != nil {
		return policy.Limit{}, policy.Mistake(origin, err.Error(), advice)
	}
	if amount == 0 {
		cause := fmt.Sprintf("%q could mean nothing at all or no limit", text)
		return policy.Limit{}, policy.Mistake(origin, cause, advice)
	}
	return policy.Limit{Amount: amount, Origin: origin}, nil
}

// parseAmount reads an amount in the resource's unit. It always returns advice on how to write one.
func parseAmount(resource policy.Resource, text string) (amount int64, advice string, err error) {
	switch resource {
	case policy.Memory, policy.Disk:
		amount, err = parseSize(text, mebibyte)
		return amount, `write a number and a unit, such as "512m" or "2 GiB", or "auto" or "none"`, err
	case policy.Output:
		amount, err = parseSize(text, 1)
		return amount, `write a number and a unit, such as "64k" or "10 MiB", or "none"`, err
	case policy.CPUs:
		amount, err = parseCPUs(text)
		return amount, `write a number from 0.01 up, such as 2 or 0.5, or "none"`, err
	case policy.CPUTime:
		cpuTime, err := ParseDuration(text)
		return int64(cpuTime), durationHint, err
	default:
		amount, err = parseCount(text)
		return amount, `write a whole number, such as 512, or "none"`, err
	}
}

// parseSize reads a size as people write it: "512m", "512MB", "1.5 GiB". A number alone counts bytes,
// but one below leastWithoutUnit is refused, as its unit has surely been forgotten.
func parseSize(text string, leastWithoutUnit float64) (int64, error) {
	count, word, isNumber := cutNumber(text)
	unit, isUnit := policy.SizeUnit(word)
	size := math.Ceil(count * float64(unit))
	switch {
	case !isNumber || !isUnit:
		return 0, fmt.Errorf("%q is not a size", text)
	case word == "" && count > 0 && count < leastWithoutUnit:
		return 0, fmt.Errorf("%q has no unit", text)
	case size > maxSize:
		return 0, fmt.Errorf("%q is too large a size", text)
	}
	return int64(size), nil
}

// parseCPUs reads a number of CPUs, and returns it in parts of [policy.WholeCPU].
func parseCPUs(text string) (int64, error) {
	const least = 0.01 // This is the shortest quota that a cgroup takes.
	count, word, isNumber := cutNumber(text)
	isInRange := count == 0 || count >= least && count <= maxCount
	if !isNumber || word != "" || !isInRange {
		return 0, fmt.Errorf("%q is not a number of CPUs", text)
	}
	return int64(math.Round(count * policy.WholeCPU)), nil
}

// parseCount reads a whole number. It refuses a decimal point, because 1.000 is a thousand in some languages.
func parseCount(text string) (int64, error) {
	count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil || count > maxCount {
		return 0, fmt.Errorf("%q is not a whole number up to %d", text, maxCount)
	}
	return int64(count), nil
}

// cutNumber splits a decimal number off the start of text.
func cutNumber(text string) (count float64, rest string, ok bool) {
	number, rest := cutPrefixOf(strings.Join(strings.Fields(text), " "), "0123456789.")
	count, err := strconv.ParseFloat(number, 64)
	return count, rest, err == nil
}
