package policy

import (
	"math"
	"strconv"
	"strings"
)

// SizeUnits has the spellings of each unit, starting with the one that cordon prints. As in Docker, each unit is
// 1024 times the one before it however it is spelled, so "kb" and "KiB" are the same.
var SizeUnits = [][]string{
	{"B", "", "byte", "bytes"},
	{"KiB", "k", "ki", "kb", "kilobyte", "kilobytes"},
	{"MiB", "m", "mi", "mb", "megabyte", "megabytes"},
	{"GiB", "g", "gi", "gb", "gigabyte", "gigabytes"},
	{"TiB", "t", "ti", "tb", "terabyte", "terabytes"},
}

// SizeUnit returns the number of bytes in a unit such as "MB" or "gi", in any case, and reports whether there is such
// a unit. The empty unit is one byte.
func SizeUnit(unit string) (bytes int64, ok bool) {
	for power, spellings := range SizeUnits {
		for _, spelling := range spellings {
			if strings.EqualFold(unit, spelling) {
				return 1 << (10 * power), true
			}
		}
	}
	return 0, false
}

// FormatSize returns a number of bytes in the largest unit that fits, rounded to two decimals, such as "1.5GiB".
func FormatSize(size int64) string {
	count, power := float64(size), 0
	for count >= 1024 && power < len(SizeUnits)-1 {
		count /= 1024
		power++
	}
	rounded := math.Round(count*100) / 100
	return strconv.FormatFloat(rounded, 'f', -1, 64) + SizeUnits[power][0]
}
