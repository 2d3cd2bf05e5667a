package audit

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A head is the end of the log as of the last completed append. It is stored as "VERSION SEQ FILE SIZE HASH".
type head struct {
	// link is the last entry.
	link
	// file is the number of the last file, and size its size in bytes.
	file int
	size int64
}

// writeHead pads each field to a fixed width, so that a single write replaces the whole content.
func writeHead(fd int, h head) error {
	text := fmt.Appendf(nil, "%d %020d %08d %020d %64s\n", version, h.seq, h.file, h.size, h.hash)
	_, err := unix.Pwrite(fd, text, 0)
	return os.NewSyscallError("write", err)
}

// readHead returns the zero head if the file is empty or damaged. It fails for a head that a later release wrote.
func readHead(fd int) (head, error) {
	var buffer [256]byte
	n, err := unix.Pread(fd, buffer[:], 0)
	if err != nil {
		return head{}, err
	}
	fields := strings.Fields(string(buffer[:n]))
	if len(fields) != 5 {
		return head{}, nil
	}
	var numbers [4]int64
	for i := range numbers {
		numbers[i], err = strconv.ParseInt(fields[i], 10, 64)
		if err != nil || numbers[i] < 0 {
			return head{}, nil
		}
	}
	foundVersion, seq, file, size := numbers[0], numbers[1], numbers[2], numbers[3]
	if foundVersion > version {
		return head{}, newerFormatError(int(foundVersion))
	}
	hash := fields[4]
	if len(hash) != hashDigits || strings.Trim(hash, "0123456789abcdef") != "" {
		return head{}, nil
	}
	return head{link: link{seq, hash}, file: int(file), size: size}, nil
}

func newerFormatError(found int) error {
	return fmt.Errorf("its format is version %d, and this cordon knows version %d", found, version)
}
