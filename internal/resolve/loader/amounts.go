package loader

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

const (
	mebibyte = 1 << 20
	// The largest amounts leave room to double them, and to add to them.
	maxSize  = 1 << 60
	maxCount = 1 << 30
)

// parseSize reads a size as people write it: "512m", "512MB", "1.5 GiB". A number
// alone is bytes, but one under leastBare has surely lost its unit.
func parseSize(text string, leastBare float64) (int64, error) {
	count, word, ok := cutNumber(text)
	for power, spellings := range policy.SizeUnits {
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

func parseCPUs(text string) (int64, error) {
	const least = 0.01 // the kernel's shortest quota
	count, word, ok := cutNumber(text)
	if !ok || word != "" || count > maxCount || count > 0 && count < least {
		return 0, fmt.Errorf("%q is not a number of CPUs", text)
	}
	return int64(math.Round(count * policy.WholeCPU)), nil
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
	number, rest := config.CutRun(strings.Join(strings.Fields(text), " "), "0123456789.")
	count, err := strconv.ParseFloat(number, 64)
	return count, rest, err == nil
}
