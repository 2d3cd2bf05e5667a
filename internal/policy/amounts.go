package policy

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	mebibyte = 1 << 20
	// The largest amounts leave room to double them, and to add to them.
	maxSize  = 1 << 60
	maxCount = 1 << 30
)

// sizeUnits each stand for 1024 of the one before, however they are spelt, as in Docker.
var sizeUnits = [][]string{
	{"B", "", "byte", "bytes"},
	{"KiB", "k", "ki", "kb", "kilobyte", "kilobytes"},
	{"MiB", "m", "mi", "mb", "megabyte", "megabytes"},
	{"GiB", "g", "gi", "gb", "gigabyte", "gigabytes"},
	{"TiB", "t", "ti", "tb", "terabyte", "terabytes"},
}

// parseSize reads a size as people write it: "512m", "512MB", "1.5 GiB". A number
// alone is bytes, but one under leastBare has surely lost its unit.
func parseSize(text string, leastBare float64) (int64, error) {
	count, word, ok := cutNumber(text)
	for power, spellings := range sizeUnits {
		for _, spelling := range spellings {
			switch size := math.Ceil(math.Ldexp(count, 10*power)); {
			case !ok || !strings.EqualFold(word, spelling):
			case word == "" && count > 0 && count < leastBare:
				return 0, fmt.Errorf("%q has no unit", text)
			case size > maxSize:
				return 0, fmt.Errorf("%q is too large a size", text)
			default:
				return int64(size), nil
			}
		}
	}
	return 0, fmt.Errorf("%q is not a size", text)
}

// formatSize rounds to two decimals.
func formatSize(size int64) string {
	count, power := float64(size), 0
	for ; count >= 1024 && power < len(sizeUnits)-1; power++ {
		count /= 1024
	}
	return strconv.FormatFloat(math.Round(count*100)/100, 'f', -1, 64) + sizeUnits[power][0]
}

func parseCPUs(text string) (int64, error) {
	const least = 0.01 // the kernel's shortest quota
	count, word, ok := cutNumber(text)
	if !ok || word != "" || count > maxCount || count > 0 && count < least {
		return 0, fmt.Errorf("%q is not a number of CPUs", text)
	}
	return int64(math.Round(count * WholeCPU)), nil
}

// parseCount takes no point, as 1.000 is a thousand to some.
func parseCount(text string) (int64, error) {
	count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil || count > maxCount {
		return 0, fmt.Errorf("%q is not a whole number up to %d", text, maxCount)
	}
	return int64(count), nil
}

func cutNumber(text string) (count float64, rest string, ok bool) {
	number, rest := cutRun(strings.Join(strings.Fields(text), " "), "0123456789.")
	count, err := strconv.ParseFloat(number, 64)
	return count, rest, err == nil
}
