package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// MachineThreads returns how many threads the whole machine has.
func MachineThreads() (int64, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, fmt.Errorf("cannot read what the machine uses: %w", err)
	}
	loadavg, _ := os.ReadFile("/proc/loadavg") // Without it, the count of sysinfo has to do.
	return countThreads(string(loadavg), info.Procs), nil
}

// countThreads takes the larger of two counts, as either can be too low. That of sysinfo(2) wraps at 65,536,
// and a container may replace /proc/loadavg with one that counts only its own threads.
func countThreads(loadavg string, sysinfo uint16) int64 {
	_, rest, _ := strings.Cut(loadavg, "/")
	total, _, _ := strings.Cut(rest, " ")
	count, _ := strconv.ParseInt(total, 10, 64) // Any other text counts as 0.
	return max(count, int64(sysinfo))
}
