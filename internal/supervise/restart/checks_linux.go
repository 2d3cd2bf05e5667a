package restart

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// mayBeStack reports whether size bytes at address lie in the kind of mapping that holds a thread's stack: private,
// writable, backed by no file, and not the heap. maps is the content of /proc/PID/maps.
//
// A write to /proc/PID/mem overrides a private mapping's protection, so this check is what keeps cordon to memory
// that the command could write itself. A command that swaps the mapping afterwards changes only its own private copy
// of a page: the kernel never forces a write to a shared mapping.
func mayBeStack(maps io.Reader, address, size uint64) bool {
	lines := bufio.NewScanner(maps)
	for lines.Scan() {
		var start, end, inode uint64
		var permissions, offset, device string
		_, err := fmt.Sscanf(lines.Text(), "%x-%x %s %s %s %d", &start, &end, &permissions, &offset, &device, &inode)
		if err != nil || address < start {
			return false
		}
		if address >= end {
			continue
		}
		isPrivateAndWritable := permissions == "rw-p" || permissions == "rwxp"
		isHeap := strings.HasSuffix(lines.Text(), "[heap]")
		return size <= end-address && isPrivateAndWritable && inode == 0 && !isHeap
	}
	return false
}

// blocksAllHandlers reports whether a thread blocks every signal that its process has a handler for. It takes the
// masks SigCgt and SigBlk of /proc/PID/status.
func blocksAllHandlers(caughtMask, blockedMask string) bool {
	// glibc keeps signals 32 and 33 for itself and never lets a program block them. Their handlers have SA_RESTART.
	const glibcSignals = 1<<(32-1) | 1<<(33-1)
	caught, err := strconv.ParseUint(caughtMask, 16, 64)
	if err != nil {
		return false
	}
	blocked, err := strconv.ParseUint(blockedMask, 16, 64)
	if err != nil {
		return false
	}
	return caught&^blocked&^glibcSignals == 0
}
