package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// kibibyte is the unit of the sizes in /proc's tables, which call it "kB".
const kibibyte = 1 << 10

// ResidentMemory returns the bytes of anonymous and of shared memory that the process has resident. A page that it
// shares with other processes counts in full. Both are 0 for a process that has ended.
func (s *Stat) ResidentMemory() (anonymous, shared int64) {
	content, _ := os.ReadFile(s.Dir + "/status")
	status := string(content)
	return NumberAfter(status, "RssAnon:") * kibibyte, NumberAfter(status, "RssShmem:") * kibibyte
}

// ProportionalMemory is like [Stat.ResidentMemory], but divides each page among the processes that map it.
// The kernel walks the page tables for that, which is slow. It fails for an undumpable process.
func (s *Stat) ProportionalMemory() (anonymous, shared int64, err error) {
	content, err := os.ReadFile(s.Dir + "/smaps_rollup")
	sums := string(content)
	return NumberAfter(sums, "Pss_Anon:") * kibibyte, NumberAfter(sums, "Pss_Shmem:") * kibibyte, err
}

// MappedFrom returns, by inode, the process's proportional share in bytes of the mapped files of one device.
func (s *Stat) MappedFrom(device uint64) (map[uint64]int64, error) {
	smaps, err := os.ReadFile(s.Dir + "/smaps")
	if err != nil {
		return nil, err
	}
	return parseSmaps(string(smaps), device), nil
}

// parseSmaps reads /proc/PID/smaps. Each mapping there has a heading with its addresses, permissions, offset, device
// and inode. The lines that follow it each begin with a capital letter.
func parseSmaps(smaps string, device uint64) map[uint64]int64 {
	const deviceColumn, inodeColumn = 3, 4
	wantedDevice := fmt.Sprintf("%02x:%02x", unix.Major(device), unix.Minor(device))
	shares := map[uint64]int64{}
	var inode uint64
	isWanted := false
	for line := range strings.Lines(smaps) {
		isHeading := line[0] < 'A' || line[0] > 'Z'
		if !isHeading {
			if isWanted {
				shares[inode] += NumberAfter(line, "Pss:") * kibibyte
			}
			continue
		}
		if columns := strings.Fields(line); len(columns) > inodeColumn {
			isWanted = columns[deviceColumn] == wantedDevice
			inode, _ = strconv.ParseUint(columns[inodeColumn], 10, 64) // The kernel writes only digits there.
		}
	}
	return shares
}

// BorrowsMemory reports whether the process uses its parent's address space, as the child of a vfork does.
// /proc then shows all of the parent's memory for both.
func (s *Stat) BorrowsMemory() bool {
	// kcmp also finds two processes equal if the first thread of each has ended.
	if s.Dir != dirOf(s.PID) {
		return false
	}
	const kcmpVM = 1
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(s.PID), uintptr(s.Parent), kcmpVM, 0, 0, 0)
	return errno == 0 && order == 0
}

// BytesWritten returns what the process and its reaped children have sent towards storage, less what was truncated
// or removed before it got there. It is 0 if the process has ended or is undumpable.
func (s *Stat) BytesWritten() int64 {
	content, _ := os.ReadFile(Path(s.PID, "io"))
	counts := string(content)
	return NumberAfter(counts, "write_bytes:") - NumberAfter(counts, "cancelled_write_bytes:")
}

// OpenFiles returns the path in /proc of each of the process's file descriptors. It fails for an undumpable process.
// A process that is ending has none.
func (s *Stat) OpenFiles() ([]string, error) {
	fds, err := numbersIn(s.Dir + "/fd")
	if err != nil && !s.isEnding() {
		return nil, err
	}
	paths := make([]string, len(fds))
	for i, fd := range fds {
		paths[i] = s.Dir + "/fd/" + strconv.Itoa(fd)
	}
	return paths, nil
}

// isEnding reports whether the process has given up its memory. From then on the kernel denies access to its
// directory in /proc, just as it does for an undumpable process.
func (s *Stat) isEnding() bool {
	now, err := readStatIn(s.Dir)
	if err != nil {
		return IsGone(err)
	}
	return now.Resident == 0
}
