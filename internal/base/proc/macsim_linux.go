package proc

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// The functions in this file imitate macOS's on Linux, so that the seatbelt tier's supervisor can be tested there.

// UsageOf returns what a process uses. It fails with ESRCH for a process that has ended.
func UsageOf(pid int) (Usage, error) {
	stat, err := ReadStat(pid)
	if err != nil || stat.IsZombie {
		return Usage{}, unix.ESRCH
	}
	return Usage{Memory: stat.Resident, Threads: stat.Threads, CPU: stat.CPU}, nil
}

// FreeMemory returns how many bytes of memory programs could still get.
func FreeMemory() (int64, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return int64(info.Freeram) * int64(info.Unit), err
}

// Numbers returns the pids that are in use. Linux allows too many to return them all, as on macOS.
func Numbers() (pids []int) {
	all, _ := Table()
	for _, p := range all {
		pids = append(pids, p.PID)
	}
	return pids
}

// RusageUnit is the size in bytes of the unit of ru_maxrss in a struct rusage.
const RusageUnit = 1024

// ListensOn returns the TCP ports on which a process listens. It leaves out those that it cannot find out.
func ListensOn(pid int) (ports []uint16) {
	held := map[string]bool{}
	descriptors, _ := filepath.Glob(Path(pid, "fd/*"))
	for _, path := range descriptors {
		target, _ := os.Readlink(path)
		held[target] = true
	}
	Listeners(OwnNetwork, "tcp", func(l Listener) {
		if number, err := strconv.ParseUint(l.Name, 16, 16); err == nil && held["socket:["+l.Inode+"]"] {
			ports = append(ports, uint16(number))
		}
	})
	return ports
}
