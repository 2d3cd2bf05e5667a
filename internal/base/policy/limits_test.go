package policy

import (
	"testing"
	"time"
)

func TestFormat(t *testing.T) {
	for want, got := range map[string]string{
		"1023B":   Memory.Format(1023),
		"1.5GiB":  Disk.Format(3 << 29),
		"2048TiB": Output.Format(1 << 51),
		"0.25":    CPUs.Format(WholeCPU / 4),
		"1m30s":   CPUTime.Format(int64(90 * time.Second)),
		"2048":    Pids.Format(2048),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSizeUnit(t *testing.T) {
	for unit, want := range map[string]int64{"": 1, "kB": 1 << 10, "gib": 1 << 30, "T": 1 << 40, "bits": 0} {
		if got, ok := SizeUnit(unit); got != want || ok != (want != 0) {
			t.Errorf("%q: got %d (%t)", unit, got, ok)
		}
	}
}
