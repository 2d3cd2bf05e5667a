package proc

import (
	"os"
	"strings"
)

// Arguments returns a process's command line, or nil if it cannot be read.
func Arguments(pid int) []string {
	text, err := os.ReadFile(fileOf(pid, "cmdline"))
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}
