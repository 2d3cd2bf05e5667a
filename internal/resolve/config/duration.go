package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const durationHint = `write a number and a unit, such as "30s", "2 min" or "1h30m", or "none"`

// ParseDuration reads a duration as people write it: "30", "30s", "2 min",
// "1h 30m". A number alone is seconds. "none" and 0 mean no limit.
func ParseDuration(text string) (time.Duration, error) {
	bad := fmt.Errorf("%q is not a duration", text)
	rest := strings.ToLower(strings.Join(strings.Fields(text), " "))
	switch {
	case rest == "none":
		return 0, nil
	case rest == "":
		return 0, bad
	case strings.Trim(rest, "0123456789.") == "":
		rest += "s"
	}
	var total float64
	for rest != "" {
		var number, word string
		number, rest = cutPrefixOf(rest, "0123456789.")
		word, rest = cutPrefixOf(rest, "abcdefghijklmnopqrstuvwxyz")
		count, err := strconv.ParseFloat(number, 64)
		if err != nil || unitOf(word) == 0 {
			return 0, bad
		}
		total += count * float64(unitOf(word))
	}
	if total >= math.MaxInt64/2 {
		return 0, fmt.Errorf("%q is too long a duration", text)
	}
	return time.Duration(math.Ceil(total)), nil
}

// cutPrefixOf splits text after its leading characters from set, and drops one space there.
func cutPrefixOf(text, set string) (prefix, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], strings.TrimPrefix(rest, " ")
}

// unitOf returns the unit of time that a word names, or 0.
func unitOf(word string) time.Duration {
	switch word {
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
