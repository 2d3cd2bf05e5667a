package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	logFolder = "/log"
	// headFile says where the log ends, so that appending reads nothing else and
	// verifying can miss the last entries. It is also the lock.
	headFile = "/head"
	// turnFile is locked around the lock on the head. Unlike flock, its lock tells who holds it,
	// so a cordon that was stopped in an append can be made to finish.
	turnFile = "/turn"
	// lockPatience outlasts any append.
	lockPatience = 20 * time.Second
)

// A head is the end of the log, as of the last append that was completed.
type head struct {
	link
	file int
	size int64
}

func (h head) encode() []byte {
	// Always as long, so that one write replaces it.
	return fmt.Appendf(nil, "%d %020d %08d %020d %64s\n", version, h.Seq, h.file, h.size, h.Hash)
}

// readHead returns the zero head if there is none that makes sense.
func readHead(fd int) (head, error) {
	var buffer [256]byte
	n, err := unix.Pread(fd, buffer[:], 0)
	fields := strings.Fields(string(buffer[:max(n, 0)]))
	if err != nil || len(fields) != 5 {
		return head{}, err
	}
	var numbers [4]int64
	for i := range numbers {
		if numbers[i], err = strconv.ParseInt(fields[i], 10, 64); err != nil || numbers[i] < 0 {
			return head{}, nil
		}
	}
	if numbers[0] > version {
		return head{}, newerFormat(int(numbers[0]))
	}
	if strings.Trim(fields[4], "0123456789abcdef") != "" || len(fields[4]) != 64 {
		return head{}, nil
	}
	return head{link{numbers[1], fields[4]}, int(numbers[2]), numbers[3]}, nil
}

func newerFormat(found int) error {
	return fmt.Errorf("its format is version %d, and this cordon knows version %d", found, version)
}

// lock waits for the lock, which closing fd gives up.
func lock(fd, how int) error {
	deadline := time.Now().Add(lockPatience)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		err := unix.Flock(fd, how|unix.LOCK_NB)
		switch {
		case !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR):
			return os.NewSyscallError("flock", err)
		case time.Now().After(deadline):
			return errors.New("another cordon has kept it locked for " + lockPatience.String())
		}
		time.Sleep(pause)
	}
}

func fileName(dir string, number int) string { return fmt.Sprintf("%s/%08d.jsonl", dir, number) }

// fileNumbers lists the log's files, oldest first.
func fileNumbers(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".jsonl")); err == nil && fileName(dir, number) == dir+"/"+entry.Name() {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, ignoring(fs.ErrNotExist, err)
}
