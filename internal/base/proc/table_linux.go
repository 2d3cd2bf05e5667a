package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// But for Find, these only stand in for macOS's calls, so that the Seatbelt tier's supervisor can be tested.

// stat returns the fields of proc_pid_stat(5) by their numbers, or nil for a process that has ended.
func stat(pid int) (field func(int) int64, name, state string) {
	const first, last = 3, 24
	text, _ := os.ReadFile(fileOf(pid, "stat"))
	end := strings.LastIndexByte(string(text), ')')
	fields := strings.Fields(string(text[end+1:]))
	if len(fields) <= last-first || fields[0] == "Z" {
		return nil, "", ""
	}
	_, name, _ = strings.Cut(string(text[:end]), "(")
	return func(i int) int64 {
		value, _ := strconv.ParseInt(fields[i-first], 10, 64)
		return value
	}, name, fields[0]
}

// Find returns a process, unless that has ended.
func Find(pid int) (Process, bool) {
	const parent, group, started = 4, 5, 22
	field, name, state := stat(pid)
	if field == nil {
		return Process{}, false
	}
	return Process{Identity{pid, field(started)}, int(field(parent)), int(field(group)), state == "T", name}, true
}

// Table lists the processes that have not ended.
func Table() (all []Process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name()) // none has 0
		if p, ok := Find(pid); ok {
			all = append(all, p)
		}
	}
	return all, err
}

// UsageOf fails with ESRCH for a process that has ended.
func UsageOf(pid int) (Usage, error) {
	const user, system, threads, resident, tick = 14, 15, 20, 24, 10 * time.Millisecond
	field, _, _ := stat(pid)
	if field == nil {
		return Usage{}, unix.ESRCH
	}
	return Usage{field(resident) * int64(os.Getpagesize()), field(threads), time.Duration(field(user)+field(system)) * tick}, nil
}

// FreeMemory returns what is left for programs.
func FreeMemory() (int64, error) {
	var info unix.Sysinfo_t
	err := unix.Sysinfo(&info)
	return int64(info.Freeram) * int64(info.Unit), err
}

// Numbers returns those that a process may have.
func Numbers() (pids []int) {
	all, _ := Table() // too many are possible to try each
	for _, p := range all {
		pids = append(pids, p.PID)
	}
	return pids
}

// RusageUnit is that of the memory in a rusage, in bytes.
const RusageUnit = 1024

// ListensOn returns a process's TCP ports, as far as they can be told.
func ListensOn(pid int) (ports []uint16) {
	held := map[string]bool{}
	descriptors, _ := filepath.Glob(fileOf(pid, "fd/*"))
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
