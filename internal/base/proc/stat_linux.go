package proc

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Stat holds the fields of /proc/PID/stat. Anyone may read that file, even if the process is undumpable.
type Stat struct {
	Process
	// Dir is the directory in /proc that shows the process's memory and file descriptors. It is /proc/PID, except
	// in a [Tree] for a process whose first thread has ended. There it is the directory of a living thread.
	Dir      string
	IsZombie bool
	// HasExecuted is set once the process has called execve. From then on it shares no anonymous memory with
	// another process for which this is set.
	HasExecuted bool
	Threads     int64
	// Resident is the size of the resident set in bytes.
	Resident int64
	// CPU is the process's own user and system time. ReapedCPU is that of the children that it has waited for.
	CPU, ReapedCPU time.Duration
}

// IsGone reports whether an error says that a process or a file no longer exists.
func IsGone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) }

// ReadStat reads /proc/PID/stat. It also succeeds for a zombie.
func ReadStat(pid int) (Stat, error) { return readStatIn(dirOf(pid)) }

// Find returns a process, and false if it has ended.
func Find(pid int) (Process, bool) {
	stat, err := ReadStat(pid)
	if err != nil || stat.IsZombie {
		return Process{}, false
	}
	return stat.Process, true
}

// Table lists all the processes that have not ended.
func Table() ([]Process, error) {
	pids, err := numbersIn("/proc")
	var all []Process
	for _, pid := range pids {
		if process, isAlive := Find(pid); isAlive {
			all = append(all, process)
		}
	}
	return all, err
}

func readStatIn(dir string) (Stat, error) {
	text, err := os.ReadFile(dir + "/stat")
	if err != nil {
		return Stat{}, err
	}
	stat, isComplete := parseStat(string(text))
	if !isComplete {
		return Stat{}, fmt.Errorf("%s/stat has too few fields", dir)
	}
	stat.Dir = dir
	return stat, nil
}

// The fields of /proc/PID/stat, as proc_pid_stat(5) names and numbers them.
const (
	statState      = 3
	statPpid       = 4
	statPgrp       = 5
	statFlags      = 9
	statUtime      = 14
	statStime      = 15
	statCutime     = 16
	statCstime     = 17
	statNumThreads = 20
	statStarttime  = 22
	statRss        = 24
)

func parseStat(text string) (stat Stat, isComplete bool) {
	const clockTick = 10 * time.Millisecond
	const forkNoExec = 0x40 // the kernel's PF_FORKNOEXEC

	// The process chooses its own name, which may hold spaces and parentheses. So the name ends at the last ")".
	pid, rest, _ := strings.Cut(text, " (")
	nameEnd := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[nameEnd+1:])
	if nameEnd < 0 || len(fields) <= statRss-statState {
		return Stat{}, false
	}
	field := func(position int) int64 { return parseNumber(fields[position-statState]) }
	state := fields[0]
	return Stat{
		Process: Process{
			Identity:  Identity{PID: int(parseNumber(pid)), Started: field(statStarttime)},
			Parent:    int(field(statPpid)),
			Group:     int(field(statPgrp)),
			IsStopped: state == "T",
			Name:      rest[:nameEnd],
		},
		IsZombie:    state == "Z",
		HasExecuted: field(statFlags)&forkNoExec == 0,
		Threads:     field(statNumThreads),
		Resident:    field(statRss) * int64(os.Getpagesize()),
		CPU:         time.Duration(field(statUtime)+field(statStime)) * clockTick,
		ReapedCPU:   time.Duration(field(statCutime)+field(statCstime)) * clockTick,
	}, true
}

// NumberAfter returns the number on the first line of text that starts with label, or 0 if there is no such line.
// Many files in /proc and in a cgroup have this layout.
func NumberAfter(text, label string) int64 {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, label); found {
			word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			return parseNumber(word)
		}
	}
	return 0
}

// parseNumber reads a decimal number that the kernel wrote. Any other text counts as 0.
func parseNumber(word string) int64 {
	value, _ := strconv.ParseInt(word, 10, 64)
	return value
}

// numbersIn lists the entries of a directory whose names are numbers: pids, thread ids or file descriptors.
func numbersIn(path string) ([]int, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	numbers := make([]int, 0, len(names))
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func dirOf(pid int) string { return "/proc/" + strconv.Itoa(pid) }

func threadDirOf(pid, thread int) string { return dirOf(pid) + "/task/" + strconv.Itoa(thread) }

// Path returns the path of an entry of a process's or a thread's directory in /proc.
func Path(pid int, entry string) string { return dirOf(pid) + "/" + entry }
