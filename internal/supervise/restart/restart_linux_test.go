package restart

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNothingIsTrappedWhereTheKernelRestartsCalls(t *testing.T) {
	const before = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	if traps := Traps(before); len(traps) != 1 {
		t.Errorf("before Linux 7.4: got %v, want one trap", traps)
	}
	if traps := Traps(before | 64); len(traps) != 0 {
		t.Errorf("from Linux 7.4: got %v, want none", traps)
	}
}

func TestMayBeStack(t *testing.T) {
	const maps = `1000-2000 rw-p 00003000 fe:00 4711       /usr/bin/a [stack]
2000-3000 rw-p 00000000 00:00 0          [heap]
4000-5000 rw-p 00000000 00:00 0
5000-6000 r--p 00000000 00:00 0
6000-7000 rw-s 00000000 00:01 0          /SYSV00000000 (deleted)
7000-8000 rw-p 00000000 00:00 0          [stack]
`
	for _, c := range []struct {
		place   string
		address uint64
		want    bool
	}{
		{"a program's data", 0x1800, false},
		{"the heap", 0x2800, false},
		{"a gap", 0x3ff8, false},
		{"a thread's stack", 0x4000, true},
		{"the end of that", 0x4ff0, true},
		{"across its end", 0x4ff8, false},
		{"read-only memory", 0x5800, false},
		{"shared memory", 0x6800, false},
		{"the main stack", 0x7800, true},
		{"the last address", 1<<64 - 1, false},
	} {
		if got := mayBeStack(strings.NewReader(maps), c.address, flagsEnd); got != c.want {
			t.Errorf("%s: got %v, want %v", c.place, got, c.want)
		}
	}
}

func TestBlocksAllHandlers(t *testing.T) {
	for _, c := range []struct {
		caught, blocked string
		want            bool
	}{
		{"0000000000000000", "0000000000000000", true},
		{"0000000180004a03", "fffffffe7ffbfeff", true},
		{"0000000000000002", "0000000000010000", false},
		{"", "", false},
	} {
		if got := blocksAllHandlers(c.caught, c.blocked); got != c.want {
			t.Errorf("caught %q, blocked %q: got %v, want %v", c.caught, c.blocked, got, c.want)
		}
	}
}
