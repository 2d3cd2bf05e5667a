package limits

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A machine is what the whole system uses. That is cheap to learn, and bounds what a run can be using.
type machine struct {
	threads      int64
	sharedMemory int64
}

func readMachine() (machine, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return machine{}, fmt.Errorf("cannot read what the machine uses: %w", err)
	}
	threads, err := proc.MachineThreads()
	return machine{threads, int64(info.Sharedram) * int64(info.Unit)}, err
}

func readMemory() (inUse, available int64, err error) {
	text, err := readFile("/proc/meminfo")
	if err == nil && !strings.Contains(text, "MemAvailable:") {
		err = errors.New("/proc/meminfo does not say what is available")
	}
	available = field(text, "MemAvailable:") << 10
	return field(text, "MemTotal:")<<10 - available, available, err
}

// readFile takes half the system calls of os.ReadFile.
func readFile(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	defer unix.Close(fd)
	var text strings.Builder
	var buffer [4096]byte
	for {
		switch n, err := unix.Read(fd, buffer[:]); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return "", fmt.Errorf("%s: %w", path, err)
		case n == 0:
			return text.String(), nil
		default:
			text.Write(buffer[:n])
		}
	}
}

// field returns the number on the line that starts with name, or 0.
func field(text, name string) int64 {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, name); ok {
			word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			return number(word)
		}
	}
	return 0
}

// number reads one that the kernel wrote.
func number(word string) int64 {
	value, _ := strconv.ParseInt(word, 10, 64)
	return value
}
