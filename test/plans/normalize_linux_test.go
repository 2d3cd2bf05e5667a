package plans

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// replacements hide the few values that the made-up root cannot fix, because they come from the kernel or by chance.
var replacements = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// A session's id hashes the birth time of the project's directory.
	{regexp.MustCompile(`/(sessions|reviews)/[0-9a-f]{16}`), "/$1/ID"},
	{regexp.MustCompile(`/boot-[0-9a-f-]{36}`), "/boot-ID"},
	// The command's pid and the resolver's address are both derived from cordon's pid.
	{regexp.MustCompile(`(ns_last_pid".*\n +write\(file, )"\d+", \d+`), `${1}"PID", LENGTH`},
	{regexp.MustCompile(`(nameserver )127\.\d+\.\d+\.\d+(.*", )\d+\)`), "${1}ADDRESS${2}LENGTH)"},
	// RLIMIT_NPROC leaves room for the threads that the host runs at that moment.
	{regexp.MustCompile(`(prlimit64\(0, 6, )\{\d+, \d+\}`), "${1}{COUNT, COUNT}"},
	{regexp.MustCompile(`\{CPUs \[\d+\]\}`), "{CPUs [ANY]}"},
	// The length of the seccomp filter depends on the architecture and the kernel.
	{regexp.MustCompile(`\{\d+, \{instructions\}\}`), "{LENGTH, {instructions}}"},
}

var (
	listenerFlags = regexp.MustCompile(`listener = seccomp\(1, 0x([0-9a-f]+),`)
	procEntry     = regexp.MustCompile(`^ +mount\("/proc/\S+", "/proc/processes/([^"]+)"`)
	capability    = regexp.MustCompile(`^ +prctl\(24, (\d+)\)`)
)

// normalize makes a plan the same on every host and in every run.
func normalize(plan string) string {
	var kept strings.Builder
	for line := range strings.Lines(plan) {
		if !dependsOnKernel(line) {
			kept.WriteString(line)
		}
	}
	plan = listenerFlags.ReplaceAllStringFunc(kept.String(), withoutNewerListenerFlags)
	for _, r := range replacements {
		plan = r.pattern.ReplaceAllString(plan, r.with)
	}
	return plan
}

// dependsOnKernel reports whether a line is a system call that only some kernels need.
func dependsOnKernel(line string) bool {
	// For root, cordon mounts over each entry of /proc. Every kernel has these two: one to make read-only, one to hide.
	if match := procEntry.FindStringSubmatch(line); match != nil {
		return match[1] != "sys" && match[1] != "vmallocinfo"
	}
	// Every capability leaves the bounding set, including those that later kernels add.
	if match := capability.FindStringSubmatch(line); match != nil {
		number, err := strconv.Atoi(match[1])
		return err == nil && number > unix.CAP_CHECKPOINT_RESTORE
	}
	return false
}

// withoutNewerListenerFlags takes a match of listenerFlags, and clears the flags that came after Linux 6.7.
func withoutNewerListenerFlags(call string) string {
	digits := listenerFlags.FindStringSubmatch(call)[1]
	flags, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return call
	}
	const olderFlags = 2*unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV - 1
	return strings.Replace(call, "0x"+digits, "0x"+strconv.FormatUint(flags&olderFlags, 16), 1)
}
