package proc

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Arguments returns a process's command line, or nil if it cannot be read.
func Arguments(pid int) []string {
	text, err := os.ReadFile(Path(pid, "cmdline"))
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// LeadingArguments returns the start of a process's command line, or an empty list if that cannot be opened. Unlike
// [Arguments] it suits a process of the command's: it reads a bounded amount, and splits a title into its words.
func LeadingArguments(pid int) []string {
	fd, err := unix.Open(Path(pid, "cmdline"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return []string{}
	}
	defer unix.Close(fd)
	var line [unix.PathMax]byte
	n, err := unix.Read(fd, line[:])
	if err != nil {
		n = 0 // The process is gone.
	}
	return splitCommandLine(string(line[:n]))
}

// splitCommandLine splits the content of /proc/PID/cmdline into words.
func splitCommandLine(line string) []string {
	argv := strings.Split(strings.TrimRight(line, "\x00"), "\x00")
	if len(argv) > 1 {
		return argv
	}
	// Some programs, such as npm, overwrite their arguments with one title in which spaces separate the words.
	// A single word may also be the path of a program that has a space in it.
	isProgramPath := strings.HasPrefix(argv[0], "/") && !strings.Contains(argv[0], " -")
	if isProgramPath {
		return argv
	}
	return strings.Split(argv[0], " ")
}
