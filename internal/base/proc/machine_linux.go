package proc

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// MachineThreads returns how many threads the whole machine has.
func MachineThreads() (int64, error) {
	info, err := sysinfo()
	if err != nil {
		return 0, err
	}
	loadavg, _ := os.ReadFile("/proc/loadavg") // Without it, the count of sysinfo has to do.
	return countThreads(string(loadavg), info.Procs), nil
}

// countThreads takes the larger of two counts, as either can be too low. That of sysinfo(2) wraps at 65,536,
// and a container may replace /proc/loadavg with one that counts only its own threads.
func countThreads(loadavg string, sysinfo uint16) int64 {
	_, rest, _ := strings.Cut(loadavg, "/")
	total, _, _ := strings.Cut(rest, " ")
	return max(parseNumber(total), int64(sysinfo))
}

// MachineSharedMemory returns how many bytes of shared memory and of files in a tmpfs the whole machine has.
func MachineSharedMemory() (int64, error) {
	info, err := sysinfo()
	return int64(info.Sharedram) * int64(info.Unit), err
}

// MachineMemory returns how many bytes of the machine's memory are in use, and how many programs could still get.
func MachineMemory() (inUse, available int64, err error) {
	meminfo, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, 0, err
	}
	return parseMeminfo(string(meminfo))
}

func parseMeminfo(meminfo string) (inUse, available int64, err error) {
	if !strings.Contains(meminfo, "MemAvailable:") {
		return 0, 0, errors.New("/proc/meminfo does not say what is available")
	}
	total := NumberAfter(meminfo, "MemTotal:") * kibibyte
	available = NumberAfter(meminfo, "MemAvailable:") * kibibyte
	return total - available, available, nil
}

func sysinfo() (unix.Sysinfo_t, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return info, fmt.Errorf("cannot read what the machine uses: %w", err)
	}
	return info, nil
}
