package proc

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// Arguments returns a process's command line, or nil if it cannot be read.
func Arguments(pid int) []string {
	// The answer holds argc, the program's path, NULs as padding, the arguments, and then the environment.
	const argcSize = 4
	answer, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(answer) < argcSize {
		return nil
	}
	argc := int(binary.NativeEndian.Uint32(answer))
	_, rest, _ := strings.Cut(string(answer[argcSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(argc, len(words))]
}
